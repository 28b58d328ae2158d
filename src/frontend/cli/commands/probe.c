/* Implements `vitro probe`: configures a probe from the flags and summarizes its report. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/cleanup.h"
#include "base/error.h"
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
	char **words = NULL;
	int code = words_split(text, &words, err);

	if (code == 0)
		code = vitro_probe_add_run(probe, (const char *const *)words, err);
	free(words);
	return code;
}

static int configure_probe(const struct invocation *call, struct vitro_probe *probe,
			   struct vitro_error *err)
{
	static const struct {
		int id;
		int (*apply)(struct vitro_probe *, const char *, struct vitro_error *);
	} setters[] = {
		{ FLAG_OUT, vitro_probe_set_out },
		{ FLAG_RUN, add_run },
		{ FLAG_PATH, vitro_probe_add_path },
		{ FLAG_EXTRACT, vitro_probe_add_extract },
	};
	const char *text;

	for (size_t i = 0; i < ARRAY_SIZE(setters); i++)
		for (int at = 0; (text = invocation_next(call, setters[i].id, &at));)
			if (setters[i].apply(probe, text, err) < 0)
				return configure_flag_error(call, setters[i].id, err);
	vitro_probe_set_keep(probe, invocation_has(call, FLAG_KEEP));
	return 0;
}

static int configure_target(const struct invocation *call, struct vitro_probe *probe,
			    struct vitro_build **build, struct vitro_error *err)
{
	const char *target = call->operands[0];
	int code;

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
	code = configure_build(call, target, build, err);
	vitro_probe_set_build(probe, *build);
	return code;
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
		const json_t *status = json_object_get(item, "status");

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

static void print_summary(FILE *out, const json_t *report)
{
	fprintf(out, "Status: %s\nType: %s\n", text_at(report, "status"),
		text_at(report, "target_type"));
	print_list(out, "Subcommands", json_object_get(report, "subcommands"), NULL);
	print_list(out, "Exports", json_object_get(report, "exports"), NULL);
	print_list(out, "Endpoints", json_object_get(report, "endpoints"), "path");
	fprintf(out, "Observations: %zu\nReport: ",
		json_array_size(json_object_get(report, "observations")));
	text_write(out, text_at(report, "out"));
	fputs("/report.md\n", out);
}

static void print_notes(const json_t *report)
{
	const json_t *entry;
	size_t index, crashes = 0;

	json_array_foreach (json_object_get(report, "notes"), index, entry)
		print_message("%s", json_string_value(entry));
	json_array_foreach (json_object_get(report, "observations"), index, entry)
		crashes += strcmp(text_at(entry, "kind"), "crash") == 0;
	if (crashes > 0)
		print_message("%zu failure%s in crash-log.txt", crashes,
			      crashes == 1 ? " is" : "s are");
	if (text_at(report, "message")[0])
		print_message("%s", text_at(report, "message"));
	report_print_hint(report);
}

static int print_outcome(const struct invocation *call, const char *json, struct vitro_error *err)
{
	json_t *report = report_parse(json, err);
	const bool is_kept = is_true_at(report, "kept");
	const bool is_met = strcmp(text_at(report, "status"), "ok") == 0 &&
			    !json_is_false(json_object_get(report, "runs"));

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
	json_decref(report);
	return !is_met && invocation_has(call, FLAG_STRICT) ? STATUS_UNMET : 0;
}

static int run_probe(const struct invocation *call, const struct vitro_probe *probe,
		     struct vitro_spec *spec, struct vitro_command *template,
		     struct vitro_error *err)
{
	struct interruption interruption;
	struct display display = { 0 };
	char *json = NULL;
	int status = interruption_begin(&interruption, spec, template, &display.bar, err);

	if (status < 0)
		return status;
	vitro_spec_set_progress(spec, show_progress, &display);
	status = vitro_probe_run(probe, spec, template, &json, err);

	const int number = interruption_end(&interruption);

	if (status == 0)
		status = print_outcome(call, json, err);
	else if (number)
		report_error(call, err);
	free(json);
	return number ? 128 + number : status;
}

static int cmd_probe(const struct invocation *call, struct vitro_error *err)
{
	struct vitro_probe *probe = vitro_probe_new();
	struct vitro_command *template = NULL;
	struct vitro_build *build = NULL;
	struct vitro_spec *spec = NULL;
	int status = probe ? configure_spec(call, &spec, err) : error_no_memory(err);

	if (status == 0)
		status = configure_command(call, (const char *const[]){ NULL }, &template, err);
	if (status == 0)
		status = configure_probe(call, probe, err);
	if (status == 0)
		status = configure_target(call, probe, &build, err);
	if (status == 0)
		status = run_probe(call, probe, spec, template, err);
	vitro_probe_free(probe);
	vitro_build_free(build);
	vitro_command_free(template);
	vitro_spec_free(spec);
	return status;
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
