/* Implements `vitro stats`: prints one sample per sandbox, or redraws a table every second. */
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "base/error.h"
#include "frontend/cli/args/configure.h"
#include "frontend/cli/lookup.h"
#include "frontend/cli/output/format.h"
#include "frontend/cli/output/report.h"
#include "frontend/cli/output/table.h"
#include "json/members.h"

#define CLEAR_SCREEN "\033[H\033[J"

struct sample {
	json_t *reports; /* by sandbox id, in the order of the rows */
	double at_ms;
};

static int add_report(const struct invocation *call, const char *reference, json_t *reports,
		      struct vitro_error *err)
{
	struct vitro_sandbox *sandbox;
	char *json = NULL;
	int code = lookup_sandbox(call, reference, &sandbox, err);

	if (code == 0)
		code = vitro_sandbox_stats(sandbox, &json, err);
	if (code == 0) {
		json_t *report = report_parse(json, err);

		if (!report)
			code = VITRO_E_IO;
		else if (json_object_set_new(reports, vitro_sandbox_id(sandbox), report) < 0)
			code = error_no_memory(err);
	}
	free(json);
	vitro_sandbox_free(sandbox);
	return code;
}

static int add_all_running(const struct invocation *call, json_t *reports, struct vitro_error *err)
{
	const char *engine;
	char *json;
	int code = configure_engine(call, &engine, err);

	if (code == 0)
		code = vitro_sandbox_list(engine, &json, err);
	if (code != 0)
		return code;

	json_t *list = report_parse(json, err);

	code = list ? 0 : VITRO_E_IO;
	for (size_t i = 0; code == 0 && i < json_array_size(list); i++) {
		const json_t *entry = json_array_get(list, i);

		if (strcmp(text_at(entry, "state"), "running") == 0)
			code = add_report(call, text_at(entry, "id"), reports, err);
		/* It ended after it was listed. */
		if (code == VITRO_E_NOT_RUNNING || code == VITRO_E_NO_SUCH_SANDBOX ||
		    code == VITRO_E_STALE_IDENTITY)
			code = 0;
	}
	json_decref(list);
	free(json);
	return code;
}

static int take_sample(const struct invocation *call, struct sample *sample,
		       struct vitro_error *err)
{
	struct timespec now;
	int code = 0;

	clock_gettime(CLOCK_MONOTONIC, &now);
	sample->at_ms = (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
	sample->reports = json_object();
	if (!sample->reports)
		return error_no_memory(err);
	if (call->operand_count == 0)
		return add_all_running(call, sample->reports, err);
	for (int i = 0; code == 0 && i < call->operand_count; i++)
		code = add_report(call, call->operands[i], sample->reports, err);
	return code;
}

/* Returns the percentage of one CPU that was used between two reports. */
static struct quantity cpu_share(const json_t *report, const json_t *earlier, double elapsed_ms)
{
	const json_t *to = json_object_get(report, "cpu_ms");
	const json_t *from = json_object_get(earlier, "cpu_ms");
	double used_ms = json_number_value(to) - json_number_value(from);
	struct quantity share = { "-" };

	if (json_is_number(to) && json_is_number(from) && used_ms >= 0)
		snprintf(share.text, sizeof(share.text), "%.0f%%", 100 * used_ms / elapsed_ms);
	return share;
}

static void add_use(struct table *table, const json_t *report, const char *used, const char *limit,
		    struct quantity (*format)(double))
{
	fprintf(table->cells, "%s / ", format_member(report, used, format).text);
	table_add(table, format_member(report, limit, format).text);
}

/* `earlier` is NULL for a table that is printed once, which has no CPU percentage. */
static int print_table(const struct sample *sample, const struct sample *earlier,
		       struct vitro_error *err)
{
	const char *headings = earlier ? "NAME\tCPU\tCPU TIME\tMEMORY\tPIDS\tDISK\tOOM KILLS"
				       : "NAME\tCPU TIME\tMEMORY\tPIDS\tDISK\tOOM KILLS";
	struct table table;
	const char *id;
	json_t *report;
	int code = table_open(&table, headings, err);

	if (code < 0)
		return code;
	json_object_foreach (sample->reports, id, report) {
		table_add(&table, text_at(report, "name"));
		if (earlier) {
			const json_t *before = json_object_get(earlier->reports, id);

			table_add(&table,
				  cpu_share(report, before, sample->at_ms - earlier->at_ms).text);
		}
		table_add(&table, format_member(report, "cpu_ms", format_duration).text);
		add_use(&table, report, "memory_bytes", "memory_limit_bytes", format_size);
		add_use(&table, report, "pids", "pids_limit", format_number);
		add_use(&table, report, "disk_bytes", "disk_limit_bytes", format_size);
		table_add(&table, format_member(report, "oom_kills", format_number).text);
		table_end_row(&table);
	}
	return table_print(&table, err);
}

static int print_lines(const struct sample *sample, struct vitro_error *err)
{
	const char *id;
	json_t *report;

	json_object_foreach (sample->reports, id, report) {
		char *json = json_dumps(report, JSON_COMPACT | JSON_REAL_PRECISION(15));

		if (!json)
			return error_no_memory(err);
		report_print_json(json);
		free(json);
	}
	return 0;
}

/* Ends at a signal or an error. The terminal's modes are untouched, so there is nothing to undo. */
static int watch(const struct invocation *call, struct vitro_error *err)
{
	struct sample earlier = { 0 };
	int code = 0;

	while (code == 0) {
		struct sample sample;

		code = take_sample(call, &sample, err);
		if (code == 0) {
			fputs(CLEAR_SCREEN, stdout);
			code = print_table(&sample, &earlier, err);
		}
		if (code == 0 && (fflush(stdout) != 0 || ferror(stdout)))
			code = error_from_path(err, "cannot write to the terminal");
		if (code == 0)
			sleep(1);
		json_decref(earlier.reports);
		earlier = sample;
	}
	json_decref(earlier.reports);
	return code;
}

int cmd_stats(const struct invocation *call, struct vitro_error *err)
{
	bool json = invocation_has(call, FLAG_JSON);
	struct sample sample;

	if (!json && !invocation_has(call, FLAG_NO_STREAM) && isatty(STDOUT_FILENO))
		return watch(call, err);

	int code = take_sample(call, &sample, err);

	if (code == 0)
		code = json ? print_lines(&sample, err) : print_table(&sample, NULL, err);
	json_decref(sample.reports);
	return code;
}
