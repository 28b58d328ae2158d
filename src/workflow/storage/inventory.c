/*
 * A file counts under the first path that holds it. So the unused parts are listed first, and whole
 * directories after them stand for the rest.
 */
#include "workflow/storage/inventory.h"

#include <fcntl.h>

#include "engine/host_layers.h"
#include "engine/snapshot_store.h"
#include "host/helper.h"
#include "host/home.h"
#include "image/store/store.h"
#include "project/store.h"
#include "sandbox/accessors/sandbox.h"
#include "workflow/build/cache.h"
#include "workflow/storage/old_builds.h"

struct survey {
	struct inventory *inventory;
	struct strlist gone; /* the ids of sandboxes and the names of images that do not count */
	struct old_builds builds;
	struct vitro_error *err;
};

typedef int unused_lister(const struct strlist *gone, struct strlist *paths,
			  struct vitro_error *err);

const char *stored_kind_name(enum stored_kind kind)
{
	static const char *const names[STORED_KIND_COUNT] = {
		"images",   "builds",	   "sandboxes", "snapshots",
		"projects", "host_layers", "temporary",
	};

	return names[kind];
}

void inventory_release(struct inventory *inventory)
{
	close_fd(&inventory->home);
	strlist_release(&inventory->paths);
	free(inventory->kinds);
	wire_free(tree_sizes_codec, &inventory->sizes);
}

static void survey_release(struct survey *survey)
{
	strlist_release(&survey->gone);
	old_builds_release(&survey->builds);
}

/* Takes ownership of `path`. */
static int add_path(const struct survey *survey, enum stored_kind kind, char *path)
{
	struct inventory *inventory = survey->inventory;
	size_t count = inventory->paths.count;

	if (strlist_take(&inventory->paths, path) < 0 || !ARRAY_ADD(inventory->kinds, count))
		return error_no_memory(survey->err);
	inventory->kinds[count - 1] = kind;
	return 0;
}

static int add_each(const struct survey *survey, enum stored_kind kind, const char *prefix,
		    const struct strlist *names)
{
	for (size_t i = 0; i < names->count; i++)
		TRY(add_path(survey, kind, format_text("%s%s", prefix, names->items[i])));
	return 0;
}

static int add_listed(const struct survey *survey, enum stored_kind kind, unused_lister *list)
{
	AUTO_STRLIST struct strlist paths = { 0 };

	TRY(list(&survey->gone, &paths, survey->err));
	return add_each(survey, kind, "", &paths);
}

static int leave_out(struct survey *survey, const struct strlist *names)
{
	return strlist_extend(&survey->gone, names) < 0 ? error_no_memory(survey->err) : 0;
}

/* Adds the layers and blobs that only the images `names` use. */
static int add_build_images(struct survey *survey, const struct strlist *names)
{
	TRY(leave_out(survey, names));
	return names->count > 0 ? add_listed(survey, STORED_BUILDS, image_list_unused) : 0;
}

static int add_unused_sandboxes(struct survey *survey, const struct engine *engine)
{
	AUTO_STRLIST struct strlist abandoned = { 0 }, idle = { 0 };
	AUTO_CLOSE int scratch = home_open(SCRATCH_PART, survey->err);

	TRY(scratch);
	if (list_unowned(scratch, &abandoned) < 0)
		return error_from_errno(survey->err, "cannot look for leftovers");
	TRY(sandboxes_list_prunable(engine, &idle, survey->err));
	TRY(add_each(survey, STORED_TEMPORARY, SCRATCH_PART "/", &abandoned));
	TRY(add_each(survey, STORED_SANDBOXES, SANDBOXES_PART "/", &idle));
	TRY(leave_out(survey, &abandoned));
	return leave_out(survey, &idle);
}

static int add_unused(struct survey *survey, const struct prune_options *options)
{
	const struct engine *engine = options->engine ? options->engine : engine_at(0);

	TRY(add_unused_sandboxes(survey, options->engine));
	TRY(add_listed(survey, STORED_HOST_LAYERS, host_tree_list_unused));
	TRY(add_listed(survey, STORED_SNAPSHOTS, snapshot_store_list_unused));
	TRY(add_listed(survey, STORED_PROJECTS, project_list_unused));
	if (!has_own_store(engine))
		return 0;
	TRY(add_listed(survey, STORED_IMAGES, image_list_unused));
	TRY(old_builds_find(engine, options->keep_builds_ms, &survey->builds, survey->err));
	TRY(add_each(survey, STORED_BUILDS, BUILDS_PART "/", &survey->builds.keys));
	return add_build_images(survey, &survey->builds.images);
}

static int add_rest(struct survey *survey)
{
	static const struct {
		enum stored_kind kind;
		const char *part;
		const char *counted; /* each entry of this directory is one of that kind */
		bool (*counts)(const char *name);
	} parts[] = {
		{ STORED_IMAGES, STORE_PART, STORE_PART "/" STORE_NAMES, NULL },
		{ STORED_BUILDS, BUILDS_PART, BUILDS_PART, is_build_key },
		{ STORED_SANDBOXES, SANDBOXES_PART, SANDBOXES_PART, is_id },
		{ STORED_TEMPORARY, SCRATCH_PART, SCRATCH_PART, is_id },
		{ STORED_SNAPSHOTS, SNAPSHOTS_PART, SNAPSHOTS_PART, NULL },
		{ STORED_PROJECTS, PROJECTS_PART, PROJECTS_PART, is_project_key },
		{ STORED_HOST_LAYERS, HOST_PART, HOST_PART, NULL },
	};
	static const char *const small_parts[] = { "engines", "names", "spool", "tools" };
	size_t *counts = survey->inventory->counts;

	TRY(add_build_images(survey, &survey->builds.unnamed));
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
		AUTO_STRLIST struct strlist names = { 0 };

		TRY(add_path(survey, parts[i].kind, strdup(parts[i].part)));
		if (directory_entries(survey->inventory->home, parts[i].counted, &names) < 0)
			return error_from_errno(survey->err, "cannot list %s in VITRO_HOME",
						parts[i].counted);
		for (size_t j = 0; j < names.count; j++)
			counts[parts[i].kind] +=
				!parts[i].counts || parts[i].counts(names.items[j]);
	}
	for (size_t i = 0; i < ARRAY_SIZE(small_parts); i++)
		TRY(add_path(survey, STORED_TEMPORARY, strdup(small_parts[i])));
	if (counts[STORED_IMAGES] >= survey->builds.unnamed.count)
		counts[STORED_IMAGES] -= survey->builds.unnamed.count;
	return 0;
}

int inventory_take(struct inventory *inventory, const struct prune_options *options,
		   bool is_complete, struct vitro_error *err)
{
	AUTO(survey_release) struct survey survey = { .inventory = inventory, .err = err };
	AUTO_FREE char *home = NULL;

	TRY(add_unused(&survey, options));
	TRY(home_path(&home, err));
	inventory->home = open(home, O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (inventory->home < 0)
		return error_from_errno(err, "cannot open %s", home);
	inventory->unused_count = inventory->paths.count;
	if (is_complete)
		TRY(add_rest(&survey));
	if (inventory->paths.count == 0)
		return 0;
	return helper_measure(inventory->home, &inventory->paths, &inventory->sizes, err);
}
