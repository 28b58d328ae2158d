/* Implements `vitro doctor`. */
#include <string.h>

#include "base/cleanup.h"
#include "base/error.h"
#include "frontend/cli/args/configure.h"
#include "frontend/cli/output/report.h"
#include "frontend/cli/output/text.h"
#include "json/members.h"

enum { DETAIL_INDENT = 11 };

/* A fix may be several commands. Each gets its own line so that it can be pasted. */
static void print_fix(const char *remedy)
{
	AUTO_FREE char *copy = strdup(remedy);
	char *rest = copy;

	for (const char *line; (line = strsep(&rest, "\n"));) {
		printf("%*s", DETAIL_INDENT, "");
		text_write_between(stdout, line == copy ? "fix: " : "     ", line, "\n");
	}
}

static void print_check(const json_t *check)
{
	printf("  %-*s", DETAIL_INDENT - 2, text_at(check, "status"));
	text_write(stdout, text_at(check, "name"));
	if (*text_at(check, "detail"))
		text_write_between(stdout, ": ", text_at(check, "detail"), "");
	putchar('\n');
	if (*text_at(check, "remedy"))
		print_fix(text_at(check, "remedy"));
}

static void print_engine(const json_t *engine)
{
	static const char *const limits[] = { "memory", "cpus", "pids", "disk" };
	const json_t *enforcers = member(engine, "limits");
	bool ok = is_true_at(engine, "ok");

	printf("The %s engine %s.\n", text_at(engine, "name"), ok ? "works" : "does not work");
	FOR_EACH (check, member(engine, "checks"))
		print_check(check);
	if (!ok)
		return;
	puts("Its limits are enforced by:");
	for (size_t i = 0; i < ARRAY_SIZE(limits); i++)
		printf("  %-*s%s\n", DETAIL_INDENT - 2, limits[i], text_at(enforcers, limits[i]));
}

static int run_checks(const struct invocation *call, char **json, struct vitro_error *err)
{
	const char *context = invocation_value(call, setting_flag("context"));
	const char *namespace = invocation_value(call, setting_flag("namespace"));
	AUTO_SPEC struct vitro_spec *spec = vitro_spec_new();
	const char *engine;

	TRY(spec ? configure_engine(call, &engine, err) : error_no_memory(err));
	if (context && vitro_spec_set_kube_context(spec, context, err) < 0)
		return configure_flag_error(call, setting_flag("context"), err);
	if (namespace && vitro_spec_set_kube_namespace(spec, namespace, err) < 0)
		return configure_flag_error(call, setting_flag("namespace"), err);
	return vitro_doctor(engine, spec, json, err);
}

int cmd_doctor(const struct invocation *call, struct vitro_error *err)
{
	AUTO_FREE char *json = NULL;
	AUTO_JSON json_t *report = NULL;

	TRY(run_checks(call, &json, err));
	report = report_parse(json, err);
	if (!report)
		return VITRO_E_IO;
	if (invocation_has(call, FLAG_JSON))
		report_print_json(json);
	else
		FOR_EACH (engine, member(report, "engines"))
			print_engine(engine);
	return is_true_at(report, "ok") ? 0 : 1;
}
