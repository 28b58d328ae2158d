/* Implements `vitro prune` and `vitro df`. */
#include "base/cleanup.h"
#include "frontend/cli/args/configure.h"
#include "frontend/cli/output/format.h"
#include "frontend/cli/output/message.h"
#include "frontend/cli/output/report.h"
#include "frontend/cli/output/table.h"
#include "frontend/cli/output/text.h"

enum { FLAG_KEEP_BUILDS = FLAG_OWN };

static const struct flag own_flags[] = {
	{ "keep-builds", 0, "DURATION", 0,
	  "How long an unused build is safe from prune (default 7d)" },
	{ 0 },
};

static const struct {
	const char *key;
	const char *label;
} kinds[] = {
	{ "images", "images" },
	{ "builds", "builds" },
	{ "sandboxes", "sandboxes" },
	{ "snapshots", "snapshots" },
	{ "projects", "project caches" },
	{ "host_layers", "host layers" },
	{ "temporary", "temporary files" },
};

typedef int storage_function(const struct vitro_context *context, const char *engine,
			     uint64_t keep_builds_ms, char **json, struct vitro_error *err);

static int call_and_print(const struct invocation *call, storage_function *function,
			  report_renderer *render, struct vitro_error *err)
{
	uint64_t keep_builds_ms = VITRO_KEEP_BUILDS_MS;
	const char *engine;
	char *json;

	TRY(configure_engine(call, &engine, err));
	TRY(configure_duration(call, FLAG_KEEP_BUILDS, &keep_builds_ms, err));
	TRY(function(NULL, engine, keep_builds_ms, &json, err));
	return report_print(call, json, render, err);
}

static void print_removed(json_int_t count, const char *one, const char *several)
{
	if (count > 0)
		printf("removed %" JSON_INTEGER_FORMAT " %s\n", count, count == 1 ? one : several);
}

static int render_pruned(const json_t *report, struct vitro_error *err)
{
	const json_t *freed = member(report, "freed");

	(void)err;
	FOR_EACH (sandbox, member(report, "sandboxes"))
		text_write_between(stdout, "removed ", text_at(sandbox, "name"), "\n");
	print_removed(integer_at(report, "leftovers"), "leftover of killed runs",
		      "leftovers of killed runs");
	print_removed(integer_at(report, "builds"), "old build", "old builds");
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		if (integer_at(freed, kinds[i].key) > 0)
			printf("freed %s of %s\n",
			       format_member(freed, kinds[i].key, format_size).text,
			       kinds[i].label);
	return 0;
}

static int cmd_prune(const struct invocation *call, struct vitro_error *err)
{
	return call_and_print(call, vitro_prune, render_pruned, err);
}

static void add_usage_row(struct table *table, const char *label, const json_t *usage)
{
	table_add(table, label);
	table_add(table, format_member(usage, "count", format_number).text);
	table_add(table, format_member(usage, "size_bytes", format_size).text);
	fputs(format_member(usage, "reclaimable_bytes", format_size).text, table->cells);
	table_end_row(table);
}

static void add_engine_row(struct table *table, const json_t *engine, const char *key)
{
	char label[64];

	snprintf(label, sizeof(label), "%s %s", text_at(engine, "name"), key);
	add_usage_row(table, label, member(engine, key));
}

static int render_usage(const json_t *report, struct vitro_error *err)
{
	struct table table;

	TRY(table_open(&table, "TYPE\tCOUNT\tSIZE\tRECLAIMABLE", err));
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		add_usage_row(&table, kinds[i].label, member(report, kinds[i].key));
	add_usage_row(&table, "total", member(report, "total"));
	FOR_EACH (engine, member(report, "engines")) {
		add_engine_row(&table, engine, "containers");
		add_engine_row(&table, engine, "images");
		if (*text_at(engine, "error"))
			print_message("%s: %s", text_at(engine, "name"), text_at(engine, "error"));
	}
	return table_print(&table, err);
}

static int cmd_df(const struct invocation *call, struct vitro_error *err)
{
	return call_and_print(call, vitro_disk_usage, render_usage, err);
}

const struct command prune_command = {
	.name = "prune",
	.operands = "",
	.summary = "Remove stopped sandboxes, old builds and unused layers",
	.examples = "vitro prune\n"
		    "vitro prune --keep-builds 0",
	.handler = cmd_prune,
	.own_flags = own_flags,
};

const struct command df_command = {
	.name = "df",
	.operands = "",
	.summary = "Show the disk space in use, and what prune would free",
	.examples = "vitro df\n"
		    "vitro df --json",
	.handler = cmd_df,
	.own_flags = own_flags,
};
