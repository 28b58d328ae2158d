/* Implements `vitro doctor`. */
#include <stdlib.h>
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
	char *copy = strdup(remedy);
	char *rest = copy;

	for (const char *line; (line = strsep(&rest, "\n"));) {
		printf("%*s%s", DETAIL_INDENT, "", line == copy ? "fix: " : "     ");
		text_write(stdout, line);
		putchar('\n');
	}
	free(copy);
}

static void print_check(const json_t *check)
{
	printf("  %-*s", DETAIL_INDENT - 2, text_at(check, "status"));
	text_write(stdout, text_at(check, "name"));
	if (*text_at(check, "detail")) {
		fputs(": ", stdout);
		text_write(stdout, text_at(check, "detail"));
	}
	putchar('\n');
	if (*text_at(check, "remedy"))
		print_fix(text_at(check, "remedy"));
}

static void print_engine(const json_t *engine)
{
	static const char *const limits[] = { "memory", "cpus", "pids", "disk" };
	const json_t *checks = json_object_get(engine, "checks");
	const json_t *enforcers = json_object_get(engine, "limits");
	bool ok = is_true_at(engine, "ok");

	printf("The %s engine %s.\n", text_at(engine, "name"), ok ? "works" : "does not work");
	for (size_t i = 0; i < json_array_size(checks); i++)
		print_check(json_array_get(checks, i));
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
	struct vitro_spec *spec = vitro_spec_new();
	const char *engine = NULL;
	int code = spec ? configure_engine(call, &engine, err) : error_no_memory(err);

	if (code == 0 && context && vitro_spec_set_kube_context(spec, context, err) < 0)
		code = configure_flag_error(call, setting_flag("context"), err);
	if (code == 0 && namespace && vitro_spec_set_kube_namespace(spec, namespace, err) < 0)
		code = configure_flag_error(call, setting_flag("namespace"), err);
	if (code == 0)
		code = vitro_doctor(engine, spec, json, err);
	vitro_spec_free(spec);
	return code;
}

int cmd_doctor(const struct invocation *call, struct vitro_error *err)
{
	char *json = NULL;
	const int code = run_checks(call, &json, err);

	if (code != 0)
		return code;

	json_t *report = report_parse(json, err);
	const json_t *engines = json_object_get(report, "engines");
	int status = is_true_at(report, "ok") ? 0 : 1;

	if (!report)
		status = VITRO_E_IO;
	else if (invocation_has(call, FLAG_JSON))
		report_print_json(json);
	else
		for (size_t i = 0; i < json_array_size(engines); i++)
			print_engine(json_array_get(engines, i));
	json_decref(report);
	free(json);
	return status;
}
