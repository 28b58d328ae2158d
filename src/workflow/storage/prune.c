/* Removes everything that is no longer in use, and reports the space that this frees. */
#include "base/call_scope.h"
#include "engine/host_layers.h"
#include "engine/snapshot_store.h"
#include "project/cache.h"
#include "workflow/storage/inventory.h"
#include "workflow/storage/old_builds.h"
#include "json/io.h"
#include "json/text.h"

/* Returns how many there were. An engine that does not respond matters only if it was named. */
static int remove_builds(const struct prune_options *options, struct vitro_error *err)
{
	const struct engine *engine;
	int total = 0;

	for (size_t i = 0; (engine = engine_at(i)); i++) {
		int count = 0;

		if (engine->stores_images && (!options->engine || engine == options->engine))
			count = old_builds_remove(engine, options->keep_builds_ms, err);
		if (count == VITRO_E_ENGINE_UNAVAILABLE && !options->engine)
			continue;
		TRY(count);
		total += count;
	}
	return total;
}

/*
 * Each store decides under its own lock what is unused, and the files are deleted later. So the
 * sizes are taken beforehand, and count for the paths that have gone.
 */
static json_t *add_freed(json_t *report, const struct inventory *before)
{
	json_int_t freed[STORED_KIND_COUNT] = { 0 }, total = 0;
	json_t *kinds = json_object();

	for (size_t i = 0; i < before->sizes.count; i++)
		if (faccessat(before->home, before->paths.items[i], F_OK, 0) < 0 && errno == ENOENT)
			freed[before->kinds[i]] += (json_int_t)before->sizes.items[i].freed;
	for (enum stored_kind kind = 0; kind < STORED_KIND_COUNT; kind++) {
		kinds = json_with(kinds, stored_kind_name(kind), json_integer(freed[kind]));
		total += freed[kind];
	}
	return json_with(json_with(report, "freed_bytes", json_integer(total)), "freed", kinds);
}

int vitro_prune(const struct vitro_context *context, const char *engine, uint64_t keep_builds_ms,
		char **json, struct vitro_error *err)
{
	CALL_SCOPE(context, NULL);
	AUTO_INVENTORY struct inventory before = INVENTORY_INIT;
	struct prune_options options = { .keep_builds_ms = keep_builds_ms };
	AUTO_FREE char *sandboxes = NULL;
	json_t *report;
	int builds;

	TRY(engine_find(engine ? engine : "auto", &options.engine, err));
	/* Whatever prevents measuring, such as a full disk, must not prevent making room. */
	inventory_take(&before, &options, false, NULL);
	TRY(vitro_sandbox_prune(engine, &sandboxes, err));
	TRY(snapshot_store_collect(err));
	TRY(project_prune(err));
	TRY(host_tree_prune(true, err));
	TRY(builds = remove_builds(&options, err));
	TRY(scratch_sweep_deferring(err));
	report = json_with(json_read(sandboxes, strlen(sandboxes), 0, NULL), "builds",
			   json_integer(builds));
	return json_report(add_freed(report, &before), json, err);
}
