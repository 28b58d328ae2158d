/* Implements `vitro build`. */
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/strlist.h"
#include "frontend/cli/args/build_flags.h"
#include "frontend/cli/args/configure.h"
#include "frontend/cli/interruption.h"
#include "frontend/cli/output/format.h"
#include "frontend/cli/output/message.h"
#include "frontend/cli/output/progress.h"
#include "frontend/cli/output/report.h"
#include "frontend/cli/output/text.h"
#include "json/members.h"

enum { FLAG_TAG = FLAG_AFTER_BUILD, FLAG_FILE, FLAG_BUILD_ARG, FLAG_STEP_TIMEOUT };
enum { STATUS_BUILD_FAILED = 1, SHOWN_LINES = 30 };

static const struct flag own_flags[] = {
	BUILD_FLAGS,
	{ "tag", 't', "NAME", 0, "The name of the image" },
	{ "file", 'f', "DOCKERFILE", 0,
	  "Build this Dockerfile with docker, podman or buildah, without limits" },
	{ "build-arg", 0, "NAME[=VALUE]", 0, "Build argument for the Dockerfile; repeatable" },
	{ "timeout", 0, "DURATION", 0,
	  "Time limit for each build step; 0 for no limit (default 10m)" },
	{ 0 },
};

struct step_log {
	struct progress bar;
	bool is_quiet;
	char last[256];
};

/* Without a terminal, prints one line per step, but not for each layer of a pull. */
static bool show_step(void *context, const char *activity, uint64_t done, uint64_t total)
{
	struct step_log *steps = context;

	if (activity && !done && !total && !steps->is_quiet &&
	    strncmp(activity, steps->last, sizeof(steps->last) - 1) != 0) {
		snprintf(steps->last, sizeof(steps->last), "%s", activity);
		print_message("%s", activity);
	}
	return progress_show(&steps->bar, activity, done, total);
}

static int configure_options(const struct invocation *call, struct vitro_build *build,
			     struct vitro_error *err)
{
	const char *text = invocation_value(call, FLAG_FILE);
	uint64_t ms = 0;

	if (text && vitro_build_set_dockerfile(build, text, err) < 0)
		return configure_flag_error(call, FLAG_FILE, err);
	TRY(CONFIGURE_EACH(call, FLAG_BUILD_ARG, vitro_build_add_argument, build, err));
	TRY(configure_duration(call, FLAG_STEP_TIMEOUT, &ms, err));
	if (invocation_has(call, FLAG_STEP_TIMEOUT) && vitro_build_set_timeout(build, ms, err) < 0)
		return configure_flag_error(call, FLAG_STEP_TIMEOUT, err);
	return 0;
}

static void print_log_tail(const char *log)
{
	const char *start = strchr(log, '\0');

	for (int lines = 0; start > log && (start[-1] != '\n' || lines++ < SHOWN_LINES);)
		start--;
	while (*start) {
		const size_t size = strcspn(start, "\n");
		AUTO_FREE char *line = strndup(start, size);

		text_write_between(stderr, "  ", line ? line : "", "\n");
		start += size + (start[size] == '\n');
	}
}

static void print_failure(const json_t *report)
{
	const json_t *failure = member(report, "failure");

	print_log_tail(text_at(report, "log"));
	print_message("the build failed: %s", text_at(failure, "message"));
	report_print_hint(failure);
	print_hint("the whole log is %s/build-log.txt", text_at(report, "folder"));
}

static void print_field(const char *label, const char *text, const char *suffix)
{
	if (!*text)
		return;
	printf("%-12s", label);
	text_write(stdout, text);
	text_write(stdout, suffix);
	putchar('\n');
}

static void print_summary(const json_t *report)
{
	const json_t *command = member(report, "command");

	print_field("image", text_at(report, "image"),
		    is_true_at(report, "reused") ? " (unchanged)" : "");
	print_field("type", text_at(report, "target_type"), "");
	print_field("because", text_at(report, "evidence"), "");
	print_field("base", text_at(report, "base"), "");
	if (json_array_size(command) > 0) {
		printf("%-12s", "command");
		format_write_argv(stdout, command);
		putchar('\n');
	}
	print_field("module", text_at(report, "module"), "");
	print_field("dockerfile", text_at(report, "folder"), "/Dockerfile");
	print_field("log", text_at(report, "folder"), "/build-log.txt");
	FOR_EACH (note, member(report, "notes"))
		print_field("note", json_string_value(note), "");
}

static int print_outcome(const struct invocation *call, const char *json, struct vitro_error *err)
{
	AUTO_JSON json_t *report = report_parse(json, err);

	if (!report)
		return vitro_error_code(err);

	const bool has_failed = !member_equals(report, "status", "ok");

	if (invocation_has(call, FLAG_JSON))
		report_print_json(json);
	else if (!has_failed)
		print_summary(report);
	if (has_failed)
		print_failure(report);
	return has_failed ? STATUS_BUILD_FAILED : 0;
}

static int run_build(const struct invocation *call, const struct vitro_build *build,
		     struct vitro_spec *spec, struct vitro_command *command,
		     struct vitro_error *err)
{
	struct step_log steps = { .is_quiet = isatty(STDERR_FILENO) ||
					      invocation_has(call, FLAG_JSON) };
	struct interruption interruption;
	AUTO_FREE char *json = NULL;
	int code;

	TRY(interruption_begin(&interruption, spec, command, &steps.bar, err));
	vitro_spec_set_progress(spec, show_step, &steps);
	code = vitro_build_run(build, invocation_value(call, FLAG_TAG), spec, command, &json, err);

	const int number = interruption_end(&interruption);

	if (code == 0)
		return print_outcome(call, json, err);
	if (number)
		report_error(call, err);
	return number ? 128 + number : code;
}

static int cmd_build(const struct invocation *call, struct vitro_error *err)
{
	AUTO_BUILD struct vitro_build *build = NULL;
	AUTO_SPEC struct vitro_spec *spec = NULL;
	AUTO_COMMAND struct vitro_command *command = NULL;

	if (!invocation_has(call, FLAG_TAG))
		return with_hint(error_set(err, VITRO_E_USAGE, "the image needs a name"), err,
				 "name it with -t, as in: vitro build -t tool .");

	TRY(configure_build(call, call->operands[0], &build, err));
	TRY(configure_options(call, build, err));
	TRY(configure_spec(call, &spec, err));
	TRY(configure_command(call, WORDS(NULL), &command, err));
	if (invocation_has(call, FLAG_FILE))
		print_message("warning: a Dockerfile of your own is built outside vitro's limits, "
			      "with the network open");
	return run_build(call, build, spec, command, err);
}

const struct command build_command = {
	.name = "build",
	.operands = "-t NAME TARGET",
	.summary = "Build an image from a Node or Python project, or from a binary",
	.examples = "vitro build -t tool ./tool && vitro run --image tool\n"
		    "vitro build -t git --base host /usr/bin/git\n"
		    "vitro build -t site --type web --base node:22 .\n"
		    "vitro build -t tool -f Dockerfile --build-arg VERSION=2 .",
	.handler = cmd_build,
	.groups = GROUP_BUILD,
	.own_flags = own_flags,
	.min_operands = 1,
	.max_operands = 1,
};
