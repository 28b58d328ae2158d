/* Reports the disk space that vitro uses. */
#include "base/call_scope.h"
#include "host/home.h"
#include "workflow/storage/inventory.h"
#include "json/text.h"

/* STORED_KIND_COUNT stands for all kinds. */
static json_t *describe_kind(const struct inventory *inventory, enum stored_kind kind)
{
	json_int_t size = 0, reclaimable = 0;

	for (size_t i = 0; i < inventory->sizes.count; i++) {
		const struct tree_size *item = &inventory->sizes.items[i];

		if (kind != STORED_KIND_COUNT && inventory->kinds[i] != kind)
			continue;
		size += (json_int_t)item->bytes;
		reclaimable += i < inventory->unused_count ? (json_int_t)item->freed : 0;
	}
	return json_pack("{sI sI}", "size_bytes", size, "reclaimable_bytes", reclaimable);
}

/* An engine that does not answer is no reason to withhold the rest. */
static json_t *describe_engines(const struct engine *chosen)
{
	json_t *rows = json_array();
	const struct engine *engine;

	for (size_t i = 0; (engine = engine_at(i)); i++) {
		struct vitro_error why;
		json_t *usage = NULL;

		if (!engine->disk_usage || (chosen && engine != chosen))
			continue;
		if (engine->disk_usage(engine, &usage, &why) < 0)
			usage = json_pack("{so}", "error", json_text(why.message));
		if (usage)
			rows = json_with_item(rows,
					      json_with(usage, "name", json_string(engine->name)));
	}
	return rows;
}

int vitro_disk_usage(const struct vitro_context *context, const char *engine,
		     uint64_t keep_builds_ms, char **json, struct vitro_error *err)
{
	CALL_SCOPE(context, NULL);
	AUTO_INVENTORY struct inventory inventory = INVENTORY_INIT;
	struct prune_options options = { .keep_builds_ms = keep_builds_ms };
	AUTO_FREE char *home = NULL;
	json_t *report;

	TRY(engine_find(engine ? engine : "auto", &options.engine, err));
	TRY(home_path(&home, err));
	TRY(inventory_take(&inventory, &options, true, err));
	report = json_pack("{ss so}", "schema", "vitro.df/1", "home", json_text(home));
	for (enum stored_kind kind = 0; kind < STORED_KIND_COUNT; kind++)
		report = json_with(report, stored_kind_name(kind),
				   json_with(describe_kind(&inventory, kind), "count",
					     json_integer((json_int_t)inventory.counts[kind])));
	report = json_with(report, "total", describe_kind(&inventory, STORED_KIND_COUNT));
	return json_report(json_with(report, "engines", describe_engines(options.engine)), json,
			   err);
}
