/* Implements `vitro stats`: prints one sample per sandbox, or redraws a table every second. */
#include <unistd.h>

#include "base/clock.h"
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

static void sample_release(struct sample *sample)
{
	json_decref(sample->reports);
}

static int add_report(const struct invocation *call, const char *reference, json_t *reports,
		      struct vitro_error *err)
{
	AUTO_SANDBOX struct vitro_sandbox *sandbox = NULL;
	AUTO_FREE char *json = NULL;
	json_t *report;

	TRY(lookup_sandbox(call, reference, &sandbox, err));
	TRY(vitro_sandbox_stats(sandbox, &json, err));
	report = report_parse(json, err);
	if (!report)
		return VITRO_E_IO;
	return json_object_set_new(reports, vitro_sandbox_id(sandbox), report) < 0
		       ? error_no_memory(err)
		       : 0;
}

static int add_all_running(const struct invocation *call, json_t *reports, struct vitro_error *err)
{
	AUTO_FREE char *json = NULL;
	AUTO_JSON json_t *list = NULL;
	const char *engine;

	TRY(configure_engine(call, &engine, err));
	TRY(vitro_sandbox_list_brief(engine, &json, err));
	list = report_parse(json, err);
	FOR_EACH (entry, list) {
		const int code = member_equals(entry, "state", "running")
					 ? add_report(call, text_at(entry, "id"), reports, err)
					 : 0;

		/* It may have ended after it was listed. */
		if (code != VITRO_E_NOT_RUNNING && code != VITRO_E_NO_SUCH_SANDBOX &&
		    code != VITRO_E_STALE_IDENTITY)
			TRY(code);
	}
	return list ? 0 : VITRO_E_IO;
}

static int take_sample(const struct invocation *call, struct sample *sample,
		       struct vitro_error *err)
{
	*sample = (struct sample){ json_object(), (double)clock_now() / MILLISECOND };
	if (!sample->reports)
		return error_no_memory(err);
	for (int i = 0; i < call->operand_count; i++)
		TRY(add_report(call, call->operands[i], sample->reports, err));
	return call->operand_count == 0 ? add_all_running(call, sample->reports, err) : 0;
}

/* Returns the percentage of one CPU that was used between two reports. */
static struct quantity cpu_share(const json_t *report, const json_t *earlier, double elapsed_ms)
{
	const json_t *to = member(report, "cpu_ms");
	const json_t *from = member(earlier, "cpu_ms");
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

	TRY(table_open(&table, headings, err));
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
		AUTO_FREE char *json = json_dumps(report, JSON_COMPACT | JSON_REAL_PRECISION(15));

		if (!json)
			return error_no_memory(err);
		report_print_json(json);
	}
	return 0;
}

/* Ends at a signal or an error. The terminal's modes are untouched, so there is nothing to undo. */
static int watch(const struct invocation *call, struct vitro_error *err)
{
	AUTO(sample_release) struct sample sample = { 0 };

	for (;; sleep(1)) {
		AUTO(sample_release) struct sample earlier = sample;

		TRY(take_sample(call, &sample, err));
		fputs(CLEAR_SCREEN, stdout);
		TRY(print_table(&sample, &earlier, err));
		if (fflush(stdout) != 0 || ferror(stdout))
			return error_from_path(err, "cannot write to the terminal");
	}
}

int cmd_stats(const struct invocation *call, struct vitro_error *err)
{
	const bool json = invocation_has(call, FLAG_JSON);
	AUTO(sample_release) struct sample sample = { 0 };

	if (!json && !invocation_has(call, FLAG_NO_STREAM) && isatty(STDOUT_FILENO))
		return watch(call, err);
	TRY(take_sample(call, &sample, err));
	return json ? print_lines(&sample, err) : print_table(&sample, NULL, err);
}
