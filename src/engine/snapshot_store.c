#include "engine/snapshot_store.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/file.h>

#include "base/io.h"
#include "fs/path.h"
#include "fs/pending_file.h"
#include "fs/walk.h"
#include "host/home.h"
#include "host/scratch.h"
#include "proto/files.h"

/* These two are in a sandbox's directory. */
#define TABLE_FILE "snapshots"
#define BASE_FILE "snapshot-base"
#define MAX_FILE_SIZE (256U << 20)

struct layer_name {
	char text[17];
};

static struct layer_name layer_name(uint64_t id)
{
	struct layer_name name;

	snprintf(name.text, sizeof(name.text), "%016" PRIx64, id);
	return name;
}

static void layer_codec(struct wire *wire, void *object)
{
	struct snapshot_layer *layer = object;

	wire_u64(wire, &layer->id);
	wire_u64(wire, &layer->size);
}

void snapshot_stack_codec(struct wire *wire, void *object)
{
	struct snapshot_stack *stack = object;

	WIRE_ARRAY(wire, layer_codec, stack->layers, stack->count);
}

void snapshot_codec(struct wire *wire, void *object)
{
	struct snapshot *snapshot = object;

	wire_string(wire, &snapshot->label);
	wire_i64(wire, &snapshot->created);
	wire_u64(wire, &snapshot->size);
	wire_nested(wire, snapshot_stack_codec, &snapshot->stack);
	wire_bool(wire, &snapshot->had_unapplied);
	wire_bool(wire, &snapshot->is_left_behind);
	wire_u64(wire, &snapshot->apply_count);
}

void snapshot_table_codec(struct wire *wire, void *object)
{
	struct snapshot_table *table = object;

	WIRE_ARRAY(wire, snapshot_codec, table->items, table->count);
	wire_u32(wire, &table->last_number);
	wire_nested(wire, snapshot_stack_codec, &table->head);
}

void snapshot_base_codec(struct wire *wire, void *object)
{
	struct snapshot_base *base = object;

	wire_nested(wire, snapshot_stack_codec, &base->stack);
	wire_bool(wire, &base->is_pending);
	wire_string(wire, &base->label);
	wire_u64(wire, &base->serial);
}

static int damaged(struct vitro_error *err)
{
	return error_set(err, VITRO_E_BAD_INPUT,
			 "the sandbox's record of its snapshots is damaged");
}

/* Returns 1, or 0 if there is no such file. */
static int load(int dir, const char *name, wire_codec *codec, void *object, struct vitro_error *err)
{
	AUTO_BUFFER struct buffer bytes = { 0 };

	if (read_file(dir, name, MAX_FILE_SIZE, &bytes) < 0)
		return errno == ENOENT
			       ? 0
			       : error_from_errno(err, "cannot read the sandbox's snapshots");
	if (bytes.size == 0 || wire_decode_stored(codec, object, bytes.data, bytes.size) < 0)
		return bytes.size > 0 && errno == ENOMEM ? error_no_memory(err) : damaged(err);
	return 1;
}

int snapshot_table_load(int sandbox_dir, struct snapshot_table *table, struct vitro_error *err)
{
	TRY(load(sandbox_dir, TABLE_FILE, snapshot_table_codec, table, err));
	for (size_t i = 0; i < table->count; i++)
		if (!table->items[i].label || table->items[i].stack.count == 0)
			return damaged(err);
	return 0;
}

int snapshot_base_load(int sandbox_dir, struct snapshot_base *base, struct vitro_error *err)
{
	const int found = load(sandbox_dir, BASE_FILE, snapshot_base_codec, base, err);

	TRY(found);
	return found && base->stack.count == 0 ? damaged(err) : 0;
}

/* A child of another thread may share the descriptor, so closing it might not release the lock. */
static void unlock_store(int *store)
{
	if (*store >= 0)
		flock(*store, LOCK_UN);
	close_fd(store);
}

static int lock_store(int operation, int *store, struct vitro_error *err)
{
	TRY(*store = home_open(SNAPSHOTS_PART, err));
	if (TEMP_FAILURE_RETRY(flock(*store, operation)) < 0)
		return error_from_errno(err, "cannot lock the layers of snapshots");
	return 0;
}

static int save(int dir, const char *name, wire_codec *codec, const void *object,
		struct vitro_error *err)
{
	AUTO_BUFFER struct buffer bytes = { 0 };

	if (wire_encode(codec, object, &bytes) < 0 ||
	    replace_file(dir, name, bytes.data, bytes.size) < 0 || fsync(dir) < 0)
		return error_from_errno(err, "cannot record the sandbox's snapshots");
	return 0;
}

int snapshot_table_store(int sandbox_dir, const struct snapshot_table *table, const char *staged,
			 uint64_t id, struct vitro_error *err)
{
	AUTO(unlock_store) int store = -1;

	TRY(lock_store(LOCK_SH, &store, err));
	if (staged &&
	    (renameat(sandbox_dir, staged, store, layer_name(id).text) < 0 || fsync(store) < 0))
		return error_from_errno(err, "cannot store the snapshot");
	return save(sandbox_dir, TABLE_FILE, snapshot_table_codec, table, err);
}

int snapshot_base_store(int sandbox_dir, const struct snapshot_base *base, struct vitro_error *err)
{
	AUTO(unlock_store) int store = -1;

	TRY(lock_store(LOCK_SH, &store, err));
	return save(sandbox_dir, BASE_FILE, snapshot_base_codec, base, err);
}

bool snapshot_store_is_used(int sandbox_dir)
{
	return faccessat(sandbox_dir, TABLE_FILE, F_OK, 0) == 0 ||
	       faccessat(sandbox_dir, BASE_FILE, F_OK, 0) == 0;
}

void snapshot_store_forget(int sandbox_dir)
{
	const bool had_table = unlinkat(sandbox_dir, TABLE_FILE, 0) == 0;

	if (unlinkat(sandbox_dir, BASE_FILE, 0) == 0 || had_table)
		snapshot_store_collect(NULL);
}

int snapshot_layer_path(uint64_t id, const char *part, char **path, struct vitro_error *err)
{
	AUTO_FREE char *home = NULL;
	AUTO_FREE char *given = NULL;

	TRY(home_path(&home, err));
	given = format_text("%s/" SNAPSHOTS_PART "/%s/%s", home, layer_name(id).text, part);
	if (!given || !(*path = realpath(given, NULL)))
		return error_from_errno(err, "cannot find the snapshot layer %s",
					layer_name(id).text);
	return 0;
}

int snapshot_stack_check(const struct snapshot_stack *stack, const char *part,
			 struct vitro_error *err)
{
	for (size_t i = 0; i < stack->count; i++) {
		AUTO_FREE char *path = NULL;

		TRY(snapshot_layer_path(stack->layers[i].id, part, &path, err));
	}
	return 0;
}

static int mark_stack(const struct snapshot_stack *stack, struct buffer *used)
{
	for (size_t i = 0; i < stack->count; i++)
		TRY(buffer_append(used, &stack->layers[i].id, sizeof(uint64_t)));
	return 0;
}

static int mark_sandbox(int parent, const char *id, struct buffer *used)
{
	AUTO_CLOSE int dir = openat(parent, id, O_PATH | O_DIRECTORY | O_CLOEXEC);
	AUTO_SNAPSHOT_TABLE struct snapshot_table table = { 0 };
	AUTO_SNAPSHOT_BASE struct snapshot_base base = { 0 };

	if (dir < 0)
		return errno == ENOENT || errno == ENOTDIR ? 0 : -1;
	TRY(snapshot_table_load(dir, &table, NULL));
	TRY(snapshot_base_load(dir, &base, NULL));
	for (size_t i = 0; i < table.count; i++)
		TRY(mark_stack(&table.items[i].stack, used));
	TRY(mark_stack(&table.head, used));
	return mark_stack(&base.stack, used);
}

/* A damaged record stops the collection: its sandbox may be running on any of the layers. */
static int mark_part(const char *part, const struct strlist *gone, struct buffer *used,
		     struct vitro_error *err)
{
	AUTO_STRLIST struct strlist ids = { 0 };
	AUTO_CLOSE int parent = home_open(part, err);

	TRY(parent);
	if (directory_entries(parent, ".", &ids) < 0)
		return error_from_errno(err, "cannot list the sandboxes");
	for (size_t i = 0; i < ids.count; i++)
		if (!strlist_has(gone, ids.items[i]) &&
		    mark_sandbox(parent, ids.items[i], used) < 0)
			return with_hint(
				error_set(err, VITRO_E_BAD_INPUT,
					  "cannot tell which snapshots the sandbox %.12s uses",
					  ids.items[i]),
				err, "remove that sandbox, and run `vitro prune`");
	return 0;
}

static int list_unused(int store, const struct strlist *gone, struct strlist *paths,
		       struct vitro_error *err)
{
	AUTO_STRLIST struct strlist names = { 0 };
	AUTO_BUFFER struct buffer used = { 0 };

	if (directory_entries(store, ".", &names) < 0 || buffer_reserve(&used, 1) < 0)
		return error_from_errno(err, "cannot list the layers of snapshots");
	if (names.count == 0)
		return 0;
	/* A starting sandbox's directory moves from the first of these to the second. */
	TRY(mark_part(SCRATCH_PART, gone, &used, err));
	TRY(mark_part(SANDBOXES_PART, gone, &used, err));
	qsort(used.data, used.size / sizeof(uint64_t), sizeof(uint64_t), compare_tags);
	for (size_t i = 0; i < names.count; i++) {
		const uint64_t id = strtoull(names.items[i], NULL, 16);

		if (!bsearch(&id, used.data, used.size / sizeof(id), sizeof(id), compare_tags) &&
		    strlist_take(paths, format_text(SNAPSHOTS_PART "/%s", names.items[i])) < 0)
			return error_no_memory(err);
	}
	return 0;
}

int snapshot_store_list_unused(const struct strlist *gone, struct strlist *paths,
			       struct vitro_error *err)
{
	AUTO_CLOSE int store = home_open(SNAPSHOTS_PART, err);

	TRY(store);
	return list_unused(store, gone, paths, err);
}

int snapshot_store_collect(struct vitro_error *err)
{
	AUTO_STRLIST struct strlist paths = { 0 };
	AUTO(unlock_store) int store = -1;

	TRY(lock_store(LOCK_EX, &store, err));
	TRY(list_unused(store, &(struct strlist){ 0 }, &paths, err));
	for (size_t i = 0; i < paths.count; i++)
		TRY(scratch_discard(store, path_last_name(paths.items[i]), err));
	return 0;
}
