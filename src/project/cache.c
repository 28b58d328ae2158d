#include "project/cache.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/call_scope.h"
#include "base/clock.h"
#include "base/io.h"
#include "fs/path.h"
#include "fs/pending_file.h"
#include "fs/transfer/fingerprint.h"
#include "host/home.h"
#include "host/scratch.h"
#include "project/layer_writer.h"
#include "project/store.h"

/* It is part of the key, so a cache that another version laid out differently is not used. */
#define CACHE_FORMAT 1
#define MAX_INDEX_SIZE (1U << 30)
/* In the sandbox's directory, so that whatever a kill leaves goes with the sandbox. */
#define UNFINISHED "project.new"
/* A file that has gone since the scan may have moved, as when Git packs objects. */
#define MAX_SCANS 3

struct cache_index {
	struct strlist layers; /* from the bottom */
	struct project_entry top;
};

static void index_codec(struct wire *wire, void *object)
{
	struct cache_index *index = object;

	wire_strlist(wire, &index->layers);
	wire_nested(wire, project_entry_codec, &index->top);
}

DEFINE_WIRE_RELEASE(index_release, struct cache_index, index_codec)

static void key_codec(struct wire *wire, void *object)
{
	struct project_request *request = object;
	struct project_settings *settings = (struct project_settings *)request->settings;

	wire_string(wire, &settings->source);
	wire_strlist(wire, &settings->excludes);
	wire_strlist(wire, &settings->includes);
	wire_u32(wire, &request->uid);
	wire_u32(wire, &request->gid);
}

static uint64_t hash(uint64_t variant, const void *bytes, size_t size)
{
	return fingerprint_bytes(&(struct fingerprint_key){ { CACHE_FORMAT, variant } }, 0, bytes,
				 size);
}

static int await_lock(struct project_cache *cache, const struct project_request *request,
		      struct vitro_error *err)
{
	for (unsigned tries = 1;; tries++) {
		const int is_locked = project_cache_try_lock(cache, err);

		if (is_locked != 0)
			return is_locked;
		if (tries % 50 == 0)
			TRY(project_progress(request, "Waiting for another copy of the project", 0,
					     0, err));
		clock_sleep(2 * MILLISECOND);
	}
}

static int open_cache(struct project_cache *cache, const struct project_request *request,
		      struct vitro_error *err)
{
	AUTO_BUFFER struct buffer key = { 0 };

	if (wire_encode(key_codec, request, &key) < 0)
		return error_no_memory(err);
	snprintf(cache->key, sizeof(cache->key), "%016" PRIx64 "%016" PRIx64,
		 hash(0, key.data, key.size), hash(1, key.data, key.size));
	TRY(await_lock(cache, request, err));
	if (cache->dir >= 0)
		return 0;
	/* Without this, a build server that checks out into new directories would fill its disk. */
	project_caches_collect(true, NULL);
	if (mkdirat(cache->parent, cache->key, 0700) < 0 ||
	    (cache->dir = tree_open(cache->parent, cache->key, O_RDONLY | O_DIRECTORY)) < 0 ||
	    symlinkat(request->settings->source, cache->dir, CACHE_SOURCE_LINK) < 0 ||
	    fsync(cache->parent) < 0)
		return error_from_errno(err, "cannot create the project cache");
	return 0;
}

/* The file ends with a checksum. An index that cannot be used only costs a new copy. */
static int load_index(const struct project_cache *cache, struct cache_index *index,
		      struct layer_stack *stack)
{
	AUTO_BUFFER struct buffer bytes = { 0 };
	uint64_t checksum;

	if (read_file(cache->dir, CACHE_INDEX_FILE, MAX_INDEX_SIZE, &bytes) < 0 ||
	    bytes.size < sizeof(checksum))
		return -1;
	bytes.size -= sizeof(checksum);
	memcpy(&checksum, bytes.data + bytes.size, sizeof(checksum));
	if (checksum != hash(0, bytes.data, bytes.size) ||
	    wire_decode(index_codec, index, bytes.data, bytes.size) < 0 ||
	    index->layers.count > MAX_PROJECT_LAYERS)
		return -1;
	for (; stack->count < index->layers.count; stack->count++)
		TRY(stack->roots[stack->count] = tree_open(
			    cache->dir, index->layers.items[stack->count], O_PATH | O_DIRECTORY));
	return 0;
}

/* It is not synced, since an older or a damaged one gives no wrong view either. */
static int save_index(const struct project_cache *cache, const struct strlist *layers,
		      const struct project_entry *top, struct vitro_error *err)
{
	AUTO_PENDING_FILE struct pending_file file = { .fd = -1, .needs_no_cleaner = true };
	AUTO_BUFFER struct buffer bytes = { 0 };
	uint64_t checksum;

	if (wire_encode(index_codec, &(struct cache_index){ *layers, *top }, &bytes) < 0)
		return error_no_memory(err);
	checksum = hash(0, bytes.data, bytes.size);
	if (pending_file_open(&file, cache->dir, 0600) < 0 ||
	    write_all(file.fd, bytes.data, bytes.size) < 0 ||
	    write_all(file.fd, &checksum, sizeof(checksum)) < 0 ||
	    pending_file_publish(&file, CACHE_INDEX_FILE, true) < 0)
		return error_from_errno(err, "cannot store the index of the project cache");
	return 0;
}

static void keep_layers(struct layer_stack *stack, struct strlist *layers, uint32_t count)
{
	while (stack->count > count)
		close(stack->roots[--stack->count]);
	while (layers->count > count)
		free(take_pointer(&layers->items[--layers->count]));
}

static int add_layer(const struct project_cache *cache, struct layer_writer *writer,
		     int sandbox_dir, struct strlist *layers, struct vitro_error *err)
{
	AUTO_CLOSE int root = -1;
	char id[ID_DIGITS + 1];

	if (faccessat(sandbox_dir, UNFINISHED, F_OK, 0) == 0)
		TRY(scratch_discard(sandbox_dir, UNFINISHED, err));
	if (mkdirat(sandbox_dir, UNFINISHED, 0700) < 0 ||
	    (root = tree_open(sandbox_dir, UNFINISHED, O_RDONLY | O_DIRECTORY)) < 0)
		return error_from_errno(err, "cannot add a layer to the project cache");
	writer->root = root;
	TRY(layer_write(writer, err));
	if (random_id(id) < 0 || renameat(sandbox_dir, UNFINISHED, cache->dir, id) < 0 ||
	    fsync(cache->dir) < 0 || strlist_add(layers, id) < 0)
		return error_from_errno(err, "cannot add a layer to the project cache");
	return 0;
}

static int describe(const struct project_cache *cache, const struct strlist *layers,
		    const struct scan *scan, struct project *project)
{
	for (size_t i = layers->count; i-- > 0;)
		TRY(strlist_take(&project->layers, format_text(PROJECTS_PART "/%s/%s", cache->key,
							       layers->items[i])));
	TRY(strlist_extend(&project->left_out, &scan->credentials));
	TRY(strlist_extend(&project->unreadable, &scan->unreadable));
	TRY(strlist_extend(&project->repositories, &scan->repositories));
	strlist_sort(&project->unreadable);
	return 0;
}

/* Sets the lists of `project`. Returns 1 if the host's directory changed under the copy. */
static int update(const struct project_cache *cache, const struct project_request *request,
		  int sandbox_dir, struct project *project, struct vitro_error *err)
{
	AUTO(layer_stack_close) struct layer_stack stack = { 0 };
	AUTO(index_release) struct cache_index index = { 0 };
	AUTO_TREE_PLACE struct tree_place top = { 0 };
	AUTO_SCAN struct scan scan = { 0 };
	struct layer_writer writer = { .request = request, .scan = &scan, .below = &stack };
	int has_settled, status;

	if (load_index(cache, &index, &stack) < 0)
		keep_layers(&stack, &index.layers, 0);
	TRY(scan_project(request, stack.count ? &index.top : NULL, &scan, err));
	TRY(tree_place_top(&scan.top, request->settings->source, &top, err));
	TRY(has_settled = compare_with_cache(&top, stack.count ? &index.top : NULL, &stack, err));
	if (scan.top.layer == stack.count) {
		keep_layers(&stack, &index.layers, layers_to_keep(&scan.top, stack.count));
		status = add_layer(cache, &writer, sandbox_dir, &index.layers, err);
		/* An overlay, which a container's VITRO_HOME may be on, cannot hold whiteouts. */
		if (writer.lacks_whiteouts) {
			keep_layers(&stack, &index.layers, 0);
			status = add_layer(cache, &writer, sandbox_dir, &index.layers, err);
		}
		TRY(status);
		TRY(save_index(cache, &index.layers, &scan.top, err));
		project_cache_collect(cache, &index.layers, NULL);
	} else if (has_settled) {
		TRY(save_index(cache, &index.layers, &scan.top, err));
	}
	if (describe(cache, &index.layers, &scan, project) < 0)
		return error_no_memory(err);
	return writer.was_disturbed;
}

static int acquire(const struct project_request *request, int sandbox_dir, struct vitro_error *err)
{
	AUTO_PROJECT_CACHE struct project_cache cache = PROJECT_CACHE_INIT;

	TRY(open_cache(&cache, request, err));
	for (int scans = 1;; scans++) {
		AUTO_PROJECT struct project project = { .source = strdup(request->settings->source),
							.target = strdup(request->target) };
		int was_disturbed;

		if (!project.source || !project.target ||
		    strlist_extend(&project.excludes, &request->settings->excludes) < 0)
			return error_no_memory(err);
		TRY(was_disturbed = update(&cache, request, sandbox_dir, &project, err));
		if (!was_disturbed || scans == MAX_SCANS)
			return project_store(sandbox_dir, &project, err);
	}
}

int project_acquire(const struct project_request *request, int sandbox_dir, struct vitro_error *err)
{
	const int status = acquire(request, sandbox_dir, err);

	project_progress(request, NULL, 0, 0, NULL);
	return status;
}

/* Under the lock, no collection can miss both the old pin and the new one. */
int project_share(int from_dir, int to_dir, struct vitro_error *err)
{
	AUTO_PROJECT_CACHE struct project_cache cache = PROJECT_CACHE_INIT;
	AUTO_PROJECT struct project project = { 0 };
	AUTO_STRLIST struct strlist paths = { 0 };
	const int found = project_load(from_dir, &project, err);

	if (found <= 0)
		return found;
	if (project.layers.count > 0)
		sscanf(project.layers.items[0], PROJECTS_PART "/%32[^/]", cache.key);
	TRY(await_lock(&cache, &(struct project_request){ 0 }, err));
	TRY(project_layer_paths(&project, &paths, err));
	return project_store(to_dir, &project, err);
}

int project_layer_paths(const struct project *project, struct strlist *paths,
			struct vitro_error *err)
{
	AUTO_FREE char *home = NULL;

	TRY(home_path(&home, err));
	for (size_t i = 0; i < project->layers.count; i++) {
		AUTO_FREE char *path = format_text("%s/%s", home, project->layers.items[i]);

		if (!path || strlist_take(paths, realpath(path, NULL)) < 0)
			return error_from_errno(err, "cannot find the sandbox's copy of %s",
						project->source);
	}
	return 0;
}

int project_prune(struct vitro_error *err)
{
	return project_caches_collect(false, err);
}
