#include "sandbox/files/commit.h"

#include <fcntl.h>

#include "fs/path.h"
#include "image/export.h"
#include "image/extend.h"
#include "image/host_mark.h"
#include "image/oci/config.h"
#include "image/oci/document.h"
#include "proto/files.h"
#include "sandbox/files/files.h"
#include "sandbox/files/last_commit.h"
#include "sandbox/spec/start_settings.h"

/* After this many commits of a sandbox, the next stores all its changes again as one layer. */
#define MAX_INCREMENTS 16
/* Docker runs no image of more than 125 layers. */
#define MAX_STACK 100

static int copy_settings_to_config(json_t *config, const struct settings *settings,
				   struct vitro_error *err)
{
	AUTO_IMAGE struct image base = { 0 };
	AUTO_STRLIST struct strlist env = { 0 };

	TRY(config_take_defaults(json_object_get(config, "config"), &base, err));
	/* Without the host image's locale, the same programs would treat text as bytes. */
	if ((settings->is_login && add_host_locale(&env) < 0) ||
	    strlist_extend(&env, &base.env) < 0 || strlist_extend(&env, &settings->env) < 0 ||
	    env_deduplicate(&env) < 0)
		return error_no_memory(err);
	return config_set_environment(config, &env, settings->workdir, err);
}

/* Returns 1 if the sandbox's image is in vitro's own store, and then describes it in `base`. */
static int load_base(const struct staged_image *staging, int sandbox_dir, struct stored_image *base,
		     json_t **config, struct vitro_error *err)
{
	const json_t *defaults = staging->loader ? staging->loader->defaults : NULL;
	AUTO_BUFFER struct buffer bytes = { 0 };

	if (faccessat(sandbox_dir, IMAGE_PIN_FILE, F_OK, 0) < 0) {
		*config = config_new();
		if (!*config || (defaults && json_object_set_new(*config, "config",
								 json_deep_copy(defaults)) < 0))
			return error_no_memory(err);
		return 0;
	}
	TRY(pin_read(sandbox_dir, "of the sandbox", base, err));
	TRY(staging_pin(staging, base, err));
	TRY(staging_read_document(staging, &base->config.digest, &bytes, err));
	TRY(document_parse(&bytes, "the image's configuration", config, err));
	return 1;
}

/* One attempt at a commit. */
struct commit {
	const struct commit_request *request;
	struct staged_image staging;
	struct stored_image base;
	struct last_commit last;
	struct file_index index;
	struct extension extension;
	bool is_copy; /* the sandbox's files are not an overlay */
};

static void commit_release(struct commit *commit)
{
	close_fd(&commit->extension.tar);
	json_decref(commit->extension.config);
	file_index_release(&commit->index);
	last_commit_release(&commit->last);
	stored_image_release(&commit->base);
	staging_close(&commit->staging);
}

/* With a NULL `since`, the layer has the whole file system. */
static int pack_layer(struct commit *commit, const struct file_index *since, bool with_image,
		      struct vitro_error *err)
{
	const struct commit_request *request = commit->request;
	const struct get_request whole = { .omits_host_files = request->settings->is_login };
	const struct tar_write_options options = { .keep_setuid = true,
						   .is_layer = true,
						   .fills_holes = request->loader != NULL };
	struct file_index *index = &commit->index;
	AUTO_SINK struct sink *writer = NULL;

	file_index_release(index);
	*index = (struct file_index){ .for_commit = true, .with_image = with_image };
	TRY(tar_writer_new(commit->extension.tar, &options, &writer, err));
	if (since)
		return files_fetch_changes(request->control_fd, since, true, index, writer, err);
	return files_fetch_indexed(request->control_fd, &whole, request->overrides ? NULL : index,
				   writer, err);
}

/* Returns how many of the lowest layers the two have in common. */
static size_t count_shared(const struct stored_image *one, const struct stored_image *other)
{
	size_t count = 0;

	while (count < one->layer_count && count < other->layer_count &&
	       digest_equal(&one->layers[count].diff_id, &other->layers[count].diff_id))
		count++;
	return count;
}

static bool can_add_to_last(struct commit *commit)
{
	const struct stored_image *last = &commit->last.image;

	return last_commit_load(&commit->staging, commit->request->sandbox_dir, &commit->last) &&
	       last->layer_count < MAX_STACK &&
	       last->layer_count - count_shared(last, &commit->base) < MAX_INCREMENTS;
}

static int pack_since_last(struct commit *commit, struct vitro_error *err)
{
	const struct stored_image *last = &commit->last.image;
	struct extension *extension = &commit->extension;
	size_t described = count_shared(last, &commit->base);

	if (described < commit->base.layer_count) {
		config_drop_layers(extension->config);
		described = 0;
	}
	for (size_t i = described; i < last->layer_count; i++)
		TRY(config_add_layer(extension->config, &last->layers[i].diff_id, extension->origin,
				     err));
	extension->base = last;
	commit->is_copy = is_committed_from(&last->defaults, COMMITTED_FROM_COPY);
	commit->staging.loaded_layers = commit->request->loader ? last->layer_count : 0;
	return pack_layer(commit, &commit->last.index, commit->last.index.with_image, err);
}

/*
 * If the changes cannot be told from the image, or the image has too many layers, one layer
 * replaces those. It leaves out the host's files, which in vitro's own store are below the
 * sandbox's layers, and elsewhere are mounts.
 */
static int pack_since_start(struct commit *commit, struct vitro_error *err)
{
	static const struct file_index start;
	const bool overlays_host = commit->request->settings->is_login && !commit->request->loader;
	struct extension *extension = &commit->extension;

	if (extension->base ? extension->base->layer_count < MAX_STACK : overlays_host) {
		const int status = pack_layer(commit, &start, false, err);

		if (status != VITRO_E_REFUSED)
			return status;
		commit->is_copy = true;
	}
	extension->base = NULL;
	config_drop_layers(extension->config);
	return pack_layer(commit, overlays_host ? &start : NULL, true, err);
}

static int make_config(struct commit *commit, struct vitro_error *err)
{
	const struct commit_request *request = commit->request;
	struct extension *extension = &commit->extension;
	int has_base;

	TRY(has_base = load_base(&commit->staging, request->sandbox_dir, &commit->base,
				 &extension->config, err));
	extension->base = has_base ? &commit->base : NULL;
	if (request->overrides)
		return config_apply_overrides(extension->config, request->overrides, err);
	return copy_settings_to_config(extension->config, request->settings, err);
}

/* `is_incremental` says whether it may be, and then whether it was. */
static int try_commit(const struct commit_request *request, const char *name, bool *is_incremental,
		      struct vitro_error *err)
{
	const struct image_overrides *overrides = request->overrides;
	const bool may_be_incremental = *is_incremental;
	struct progress_tracker tracker = PROGRESS_TRACKER_INIT(NULL, NULL);
	AUTO(commit_release)
	struct commit commit = {
		.request = request,
		.staging = STAGING_INIT,
		.extension = { .name = name,
			       .tar = -1,
			       .label = "the sandbox's layer",
			       .verb = "committing",
			       .origin = overrides ? "vitro build" : "vitro commit",
			       .id = overrides && !request->loader ? overrides->id : NULL,
			       .record = overrides ? NULL : LAST_COMMIT_FILE },
	};

	*is_incremental = false;
	TRY(staging_open(&commit.staging, err));
	commit.staging.loader = request->loader;
	TRY(make_config(&commit, err));
	TRY(commit.extension.tar = staging_temporary(&commit.staging, err));
	*is_incremental = may_be_incremental && can_add_to_last(&commit);
	if (*is_incremental)
		TRY(pack_since_last(&commit, err));
	else if (overrides && overrides->is_on_host && !request->loader)
		TRY(files_pack(request->control_fd, overrides->workdir, commit.extension.tar, err));
	else
		TRY(pack_since_start(&commit, err));
	if (!overrides && request->settings->is_login)
		TRY(config_mark_commit_on_host(commit.extension.config, commit.is_copy, err));
	TRY(extend_image(&commit.staging, &commit.extension, &tracker, err));
	last_commit_store(&commit.staging, request->sandbox_dir, request->control_fd,
			  &commit.index);
	return 0;
}

int files_commit(const char *name, const struct commit_request *request, struct vitro_error *err)
{
	bool is_incremental = !request->overrides && !request->has_live_base;
	struct reference reference;
	int status;

	TRY(reference_parse_new(name, &reference, err));
	status = try_commit(request, reference.name, &is_incremental, err);
	if (status == 0 || !is_incremental)
		return status;
	/*
	 * Only trying tells whether another engine takes an archive without the layers that it has,
	 * and whether the store's file system can hold whiteouts.
	 */
	is_incremental = false;
	return try_commit(request, reference.name, &is_incremental, err);
}

/*
 * The files of /usr belong to nobody in a sandbox that cannot map their owners, and would be
 * writable for that user wherever the image runs. Only the system's own ids mean anything there.
 */
static void restore_owner(struct record *record)
{
	enum { UNMAPPED = 65534, FIRST_PERSON = 1000 };
	char path[PATH_MAX];
	struct stat st;

	if ((record->uid != UNMAPPED && record->gid != UNMAPPED) ||
	    !path_is_within(record->path, "usr") ||
	    snprintf(path, sizeof(path), "/%s", record->path) >= (int)sizeof(path) ||
	    lstat(path, &st) < 0 || st.st_mtime != record->mtime)
		return;
	record->uid = st.st_uid < FIRST_PERSON ? st.st_uid : 0;
	record->gid = st.st_gid < FIRST_PERSON ? st.st_gid : 0;
	if (record->uid != st.st_uid || record->gid != st.st_gid)
		record->mode &= ~(mode_t)(S_ISUID | S_ISGID);
}

static int write_everything(const void *control_fd, const struct tar_write_options *output,
			    struct vitro_error *err)
{
	struct tar_write_options options = *output;
	AUTO_SINK struct sink *writer = NULL;

	options.keep_setuid = options.is_layer = options.fills_holes = true;
	options.set_owner = restore_owner;
	TRY(tar_writer_new(-1, &options, &writer, err));
	return files_fetch(*(const int *)control_fd, &(struct get_request){ 0 }, writer, err);
}

int files_export_image(const char *name, int control_fd, int sandbox_dir,
		       const struct image_loader *loader, int fd, struct vitro_error *err)
{
	const struct layer_generator generator = { write_everything, &control_fd };
	AUTO_STAGING struct staged_image staging = STAGING_INIT;
	AUTO_STORED_IMAGE struct stored_image base = { 0 };
	json_auto_t *config = NULL;

	TRY(staging_open(&staging, err));
	staging.loader = loader;
	TRY(load_base(&staging, sandbox_dir, &base, &config, err));
	config_drop_host_mark(config);
	return export_generated_image(&staging, name, config, &generator, fd, err);
}
