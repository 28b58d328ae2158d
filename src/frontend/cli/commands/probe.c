/* Implements `vitro probe`: configures a probe from the flags and summarizes its report. */
#include <string.h>
#include <unistd.h>

#include "base/cleanup.h"
#include "base/error.h"
#include "base/strlist.h"
#include "base/text/flag_value.h"
#include "frontend/cli/args/build_flags.h"
#include "frontend/cli/args/configure.h"
#include "frontend/cli/args/words.h"
#include "frontend/cli/interruption.h"
#include "frontend/cli/output/message.h"
#include "frontend/cli/output/progress.h"
#include "frontend/cli/output/report.h"
#include "frontend/cli/output/text.h"
#include "json/members.h"

enum {
	FLAG_OUT = FLAG_AFTER_BUILD,
	FLAG_RUN,
	FLAG_PATH,
	FLAG_EXTRACT,
	FLAG_SKIP,
	FLAG_PARALLEL,
	FLAG_KEEP,
	FLAG_STRICT,
};

enum { STATUS_UNMET = 1, MAX_SHOWN = 60 };

static const struct flag own_flags[] = {
	BUILD_FLAGS,
	{ "out", 0, "DIR", 0, "Directory for the report and logs (default workspace/raw/runtime)" },
	{ "run", 0, "'ARGS'", 0, "Also run the target with these arguments; repeatable" },
	{ "path", 0, "/PATH", 0, "Also request this path from a web application; repeatable" },
	{ "extract", 0, "GLOB", 0, "Copy matching files to extracted/; repeatable" },
	{ "skip", 0, "GLOB", 0, "Leave matching subcommands and URL paths alone; repeatable" },
	{ "jobs", 'j', "N", 0, "Number of parallel calls (default: one per CPU, up to 8)" },
	{ "keep", 0, NULL, 0, "Leave the sandbox running, and print its name" },
	{ "strict", 0, NULL, 0, "Exit 1 unless the target was built and runs" },
	{ 0 },
};

struct display {
	struct progress bar;
	char stage[256];
};

static int add_run(struct vitro_probe *probe, const char *text, struct vitro_error *err)
{
	AUTO_FREE char **words = NULL;

	TRY(words_split(text, &words, err));
	return vitro_probe_add_run(probe, (const char *const *)words, err);
}

static int set_jobs(struct vitro_probe *probe, const char *text, struct vitro_error *err)
{
	uint64_t count;

	TRY(value_parse_count(text, &count, err));
	return vitro_probe_set_parallel(probe, count, err);
}

static int configure_probe(const struct invocation *call, struct vitro_probe *probe,
			   struct vitro_error *err)
{
	TRY(CONFIGURE_EACH(call, FLAG_OUT, vitro_probe_set_out, probe, err));
	TRY(CONFIGURE_EACH(call, FLAG_RUN, add_run, probe, err));
	TRY(CONFIGURE_EACH(call, FLAG_PATH, vitro_probe_add_path, probe, err));
	TRY(CONFIGURE_EACH(call, FLAG_EXTRACT, vitro_probe_add_extract, probe, err));
	TRY(CONFIGURE_EACH(call, FLAG_SKIP, vitro_probe_add_skip, probe, err));
	TRY(CONFIGURE_EACH(call, FLAG_PARALLEL, set_jobs, probe, err));
	vitro_probe_set_keep(probe, invocation_has(call, FLAG_KEEP));
	return 0;
}

static int configure_target(const struct invocation *call, struct vitro_probe *probe,
			    struct vitro_build **build, struct vitro_error *err)
{
	const char *target = call->operands[0];

	if (invocation_has(call, setting_flag("image")) ||
	    invocation_has(call, setting_flag("rootfs"))) {
		if (invocation_has(call, FLAG_BASE))
			return with_hint(
				error_set(err, VITRO_E_USAGE,
					  "--base is for a build, which --image and --rootfs skip"),
				err, "leave one of them out");
		return vitro_probe_set_target(probe, target, invocation_value(call, FLAG_TYPE),
					      err);
	}
	if (!target)
		return with_hint(error_set(err, VITRO_E_USAGE, "probe needs a TARGET"), err,
				 "name a directory or a program, or give --image");
	TRY(configure_build(call, target, build, err));
	vitro_probe_set_build(probe, *build);
	return 0;
}

/* Without a terminal, as in a CI log, prints one line per stage. */
static bool show_progress(void *context, const char *activity, uint64_t done, uint64_t total)
{
	struct display *display = context;
	const bool keep_going = progress_show(&display->bar, activity, done, total);
	char stage[sizeof(display->stage)];

	if (!activity || display->bar.is_drawn || isatty(STDERR_FILENO))
		return keep_going;
	snprintf(stage, sizeof(stage), "%.*s", (int)strcspn(activity, ":"), activity);
	if (strcmp(stage, display->stage) != 0)
		print_message("%s", stage);
	memcpy(display->stage, stage, sizeof(stage));
	return keep_going;
}

static void print_list(FILE *out, const char *label, const json_t *list, const char *key)
{
	const size_t count = json_array_size(list);

	for (size_t i = 0; i < count && i < MAX_SHOWN; i++) {
		const json_t *item = json_array_get(list, i);
		const json_t *status = member(item, "status");

		fprintf(out, "%s%s", i ? "" : label, i ? ", " : ": ");
		text_write(out, key ? text_at(item, key) : json_string_value(item));
		if (status)
			fprintf(out, json_is_null(status) ? " (no answer)" : " (%d)",
				(int)json_integer_value(status));
	}
	if (count > MAX_SHOWN)
		fprintf(out, ", and %zu more", count - MAX_SHOWN);
	if (count > 0)
		fputc('\n', out);
}

static void print_routes(FILE *out, const json_t *routes)
{
	FOR_EACH (route, routes) {
		if (route_at == MAX_SHOWN) {
			fprintf(out, "  and %zu more\n", json_array_size(routes) - MAX_SHOWN);
			break;
		}
		fputs(route_at ? " " : "Routes:\n ", out);
		FOR_EACH (method, member(route, "methods"))
			fprintf(out, "%s%s", method_at ? "," : " ", json_string_value(method));
		text_write_between(out, " ", text_at(route, "path"), "\n");
	}
}

static void print_summary(FILE *out, const json_t *report)
{
	fprintf(out, "Status: %s\nType: %s\n", text_at(report, "status"),
		text_at(report, "target_type"));
	print_list(out, "Subcommands", member(report, "subcommands"), NULL);
	if (json_array_size(member(report, "flags")) > 0)
		fprintf(out, "Flags: %zu\n", json_array_size(member(report, "flags")));
	print_list(out, "Exports", member(report, "exports"), NULL);
	print_list(out, "Endpoints", member(report, "endpoints"), "path");
	print_routes(out, member(report, "routes"));
	if (!is_true_at(report, "complete"))
		fprintf(out, "Not explored: %zu, listed in the report\n",
			json_array_size(member(report, "unexplored")));
	fprintf(out, "Observations: %zu\n", json_array_size(member(report, "observations")));
	text_write_between(out, "Report: ", text_at(report, "out"), "/report.md\n");
}

static void print_notes(const json_t *report)
{
	size_t crashes = 0;

	FOR_EACH (entry, member(report, "notes"))
		print_message("%s", json_string_value(entry));
	FOR_EACH (entry, member(report, "observations"))
		crashes += member_equals(entry, "kind", "crash");
	if (crashes > 0)
		print_message("%zu failure%s in crash-log.txt", crashes,
			      crashes == 1 ? " is" : "s are");
	if (text_at(report, "message")[0])
		print_message("%s", text_at(report, "message"));
	report_print_hint(report);
}

static int print_outcome(const struct invocation *call, const char *json, struct vitro_error *err)
{
	AUTO_JSON json_t *report = report_parse(json, err);
	const bool is_kept = is_true_at(report, "kept");
	const bool is_met =
		member_equals(report, "status", "ok") && !json_is_false(member(report, "runs"));

	if (!report)
		return vitro_error_code(err);
	print_notes(report);
	if (invocation_has(call, FLAG_JSON)) {
		report_print_json(json);
	} else {
		/*
		 * With --keep, stdout has only the sandbox's name, so that a script can capture it.
		 */
		print_summary(invocation_has(call, FLAG_KEEP) ? stderr : stdout, report);
		if (is_kept)
			puts(text_at(report, "sandbox"));
	}
	return !is_met && invocation_has(call, FLAG_STRICT) ? STATUS_UNMET : 0;
}

static int run_probe(const struct invocation *call, const struct vitro_probe *probe,
		     struct vitro_spec *spec, struct vitro_command *template,
		     struct vitro_error *err)
{
	struct interruption interruption;
	struct display display = { 0 };
	AUTO_FREE char *json = NULL;
	int status;

	TRY(interruption_begin(&interruption, spec, template, &display.bar, err));
	vitro_spec_set_progress(spec, show_progress, &display);
	status = vitro_probe_run(probe, spec, template, &json, err);

	const int number = interruption_end(&interruption);

	if (status == 0)
		status = print_outcome(call, json, err);
	else if (number)
		report_error(call, err);
	return number ? 128 + number : status;
}

static int cmd_probe(const struct invocation *call, struct vitro_error *err)
{
	AUTO_SPEC struct vitro_spec *spec = NULL;
	AUTO_COMMAND struct vitro_command *command = NULL;
	AUTO_BUILD struct vitro_build *build = NULL;
	AUTO_PROBE struct vitro_probe *probe = vitro_probe_new();

	if (!probe)
		return error_no_memory(err);
	TRY(configure_spec(call, &spec, err));
	TRY(configure_command(call, WORDS(NULL), &command, err));
	TRY(configure_probe(call, probe, err));
	TRY(configure_target(call, probe, &build, err));
	return run_probe(call, probe, spec, command, err);
}

const struct command probe_command = {
	.name = "probe",
	.operands = "TARGET",
	.summary = "Build an unknown program, explore it, and record how it behaves",
	.examples = "vitro probe ./project\n"
		    "vitro probe --image host git\n"
		    "vitro probe --path /admin --extract '/app/**/*.json' --out notes ./server\n"
		    "vitro exec $(vitro probe --keep ./tool) ls /app",
	.handler = cmd_probe,
	.groups = GROUP_SANDBOX | GROUP_ENVIRONMENT | GROUP_LIMITS,
	.own_flags = own_flags,
	.flags_end = FLAGS_ANYWHERE,
	.max_operands = 1,
};
