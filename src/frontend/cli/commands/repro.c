/* Implements `vitro repro`: tests whether inputs crash a program, and how. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/error.h"
#include "base/io.h"
#include "base/text/decoder.h"
#include "frontend/cli/args/configure.h"
#include "frontend/cli/args/values.h"
#include "frontend/cli/output/message.h"
#include "frontend/cli/output/output_file.h"
#include "frontend/cli/output/repro.h"
#include "frontend/cli/schedule.h"
#include "json/members.h"

enum {
	LOG_BLOCK = 1 << 16,
	LARGEST_LOG = 1 << 30,
	/* Limits one line from a pipe, or everything read from a device. */
	LONGEST_STREAMED_LINE = 64 << 20,
	DEFAULT_MINIMIZE_MS = 5 * 60 * 1000,
};

enum {
	FLAG_INPUT = FLAG_OWN,
	FLAG_POC_MOUNT,
	FLAG_STDIN,
	FLAG_NO_INPUT,
	FLAG_SERVICE,
	FLAG_LINGER,
	FLAG_SANITIZER,
	FLAG_DETECT_LEAKS,
	FLAG_TRUST_STDERR,
	FLAG_EXPECT,
	FLAG_FIXED_IMAGE,
	FLAG_FIXED_PROGRAM,
	FLAG_RUNS,
	FLAG_MINIMIZE,
	FLAG_MINIMIZE_DIR,
	FLAG_MINIMIZE_TIMEOUT,
	FLAG_SUMMARY,
	FLAG_PARSE,
};

static const struct flag own_flags[] = {
	{ "input", 0, "FILE|DIR", 0, "Input file, or a directory of inputs; repeatable" },
	{ "poc-mount", 0, "PATH", 0, "Path of the input in the sandbox (default /poc)" },
	{ "stdin", 0, NULL, 0, "Feed the input on stdin" },
	{ "no-input", 0, NULL, 0, "Run the program as given, without an input" },
	{ "service", 0, "PORT", 0, "The program is a server: send each input to this port" },
	{ "linger", 0, "DURATION", 0,
	  "Blame an input for a crash of the server up to this much later (default 2s)" },
	{ "sanitizer", 0, "NAME", 0, "asan, ubsan, msan, tsan or lsan (default: all but lsan)" },
	{ "detect-leaks", 0, NULL, 0, "Check for leaks too" },
	{ "trust-stderr", 0, NULL, 0, "Accept a crash report that appears only on stderr" },
	{ "expect", 0, "WHAT", 0,
	  "Expected result: crash, clean, timeout, oom, signal:N, exit:N, class:NAME, "
	  "site:FUNCTION or "
	  "output:REGEX; repeatable" },
	{ "fixed-image", 0, "REF", 0, "Confirm that the input is clean on this image" },
	{ "fixed-program", 0, "PATH", 0,
	  "Confirm that the input is clean with this program in the sandbox" },
	{ "runs", 0, "N", 0, "Run each input N times, to measure how often it crashes" },
	{ "minimize", 0, NULL, 0,
	  "Shrink an input for each distinct crash, and write it to NAME.min" },
	{ "minimize-dir", 0, "DIR", 0,
	  "Write those files to DIR (default: the working directory)" },
	{ "minimize-timeout", 0, "DURATION", 0,
	  "Stop shrinking an input after this long (default 5m; 0 for no limit)" },
	{ "summary", 0, "FILE", 0, "Write the counts and the distinct crashes to FILE, as JSON" },
	{ "parse", 0, "LOG", 0, "Only parse the crash report in LOG; - is stdin" },
	{ 0 },
};

static int read_log(int fd, const char *path, struct buffer *log, struct vitro_error *err)
{
	AUTO_TEXT_DECODER struct text_decoder decoder = { 0 };
	size_t size = 0, line_start = 0;
	char block[LOG_BLOCK];
	ssize_t got = LOG_BLOCK;
	struct stat st;

	if (fstat(fd, &st) < 0)
		return error_from_path(err, "cannot read %s", path);
	while (got == LOG_BLOCK && size <= LARGEST_LOG && st.st_size <= LARGEST_LOG) {
		const char *newline;

		got = read_full(fd, block, sizeof(block));
		if (got < 0 || text_decode(&decoder, block, (size_t)got, got < LOG_BLOCK, log) < 0)
			return error_from_errno(err, "cannot read %s", path);
		newline = memrchr(block, '\n', (size_t)got);
		if (newline && !S_ISCHR(st.st_mode))
			line_start = size + (size_t)(newline - block);
		size += (size_t)got;
		if (!S_ISREG(st.st_mode) && size - line_start > LONGEST_STREAMED_LINE)
			return with_hint(
				error_set(
					err, VITRO_E_TOO_LARGE,
					"%s is not a log: it goes on for more than %d MiB without an end",
					path, LONGEST_STREAMED_LINE >> 20),
				err, "name a file of text");
	}
	if (size > LARGEST_LOG || st.st_size > LARGEST_LOG)
		return with_hint(
			error_set(err, VITRO_E_TOO_LARGE,
				  "%s is larger than the limit for a log, 1 GiB", path),
			err, "pass only the end of it: tail -c 100m LOG | vitro repro --parse -");
	return 0;
}

static int parse_log(const struct invocation *call, const char *path, struct vitro_error *err)
{
	AUTO_BUFFER struct buffer log = { 0 };
	AUTO_CLOSE int file = -1;
	char *json;

	for (int i = 0; i < call->setting_count; i++) {
		const int id = call->settings[i].id;

		if (id != FLAG_PARSE && id != FLAG_JSON && id != FLAG_ENGINE)
			return error_set(err, VITRO_E_USAGE,
					 "--parse runs nothing, so it takes no --%s",
					 flag_of(call->command, id).name);
	}
	if (call->operand_count > 0)
		return error_set(err, VITRO_E_USAGE, "--parse takes one log, and no program");
	if (strcmp(path, "-") != 0 && (file = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY)) < 0)
		return error_from_path(err, "cannot read %s", path);
	TRY(read_log(file < 0 ? STDIN_FILENO : file, path, &log, err));
	TRY(vitro_sanitizer_parse(log.data, log.size, &json, err));
	return report_print(call, json, repro_view_parsed, err);
}

static int apply_flag(struct vitro_repro *repro, const struct setting *setting,
		      struct vitro_error *err)
{
	const char *text = setting->value;
	uint64_t count, ms;
	uint16_t port;

	switch (setting->id) {
	case FLAG_POC_MOUNT:
		return vitro_repro_set_input_path(repro, text, err);
	case FLAG_STDIN:
		return vitro_repro_set_delivery(repro, VITRO_ON_STDIN, err);
	case FLAG_NO_INPUT:
		return vitro_repro_set_delivery(repro, VITRO_NO_INPUT, err);
	case FLAG_SERVICE:
		TRY(value_parse_port(text, &port, err));
		return vitro_repro_set_service(repro, port, err);
	case FLAG_LINGER:
		TRY(vitro_duration_parse(text, &ms, err));
		return vitro_repro_set_linger(repro, ms, err);
	case FLAG_SANITIZER:
		return vitro_repro_set_sanitizer(repro, text, err);
	case FLAG_EXPECT:
		return vitro_repro_add_expectation(repro, text, err);
	case FLAG_FIXED_IMAGE:
		return vitro_repro_set_fixed_image(repro, text, err);
	case FLAG_FIXED_PROGRAM:
		return vitro_repro_set_fixed_program(repro, text, err);
	case FLAG_RUNS:
		TRY(value_parse_count(text, &count, err));
		return vitro_repro_set_runs(repro, count, err);
	case FLAG_INTERACTIVE:
	case FLAG_TTY:
	case FLAG_STDIO:
		return with_hint(
			error_set(err, VITRO_E_USAGE, "repro does not read from your terminal"),
			err, "to feed an input on stdin, use --input FILE --stdin");
	default:
		return 0;
	}
}

static int configure_minimize(const struct invocation *call, struct vitro_repro *repro,
			      struct vitro_error *err)
{
	const char *directory = invocation_value(call, FLAG_MINIMIZE_DIR);
	uint64_t ms = DEFAULT_MINIMIZE_MS;

	if (!invocation_has(call, FLAG_MINIMIZE))
		return directory || invocation_has(call, FLAG_MINIMIZE_TIMEOUT)
			       ? error_set(err, VITRO_E_USAGE, "--minimize-%s needs --minimize",
					   directory ? "dir" : "timeout")
			       : 0;
	TRY(configure_duration(call, FLAG_MINIMIZE_TIMEOUT, &ms, err));
	return vitro_repro_set_minimize(repro, directory ? directory : ".", ms, err);
}

static int configure_repro(const struct invocation *call, struct vitro_repro *repro,
			   struct vitro_error *err)
{
	if (invocation_has(call, FLAG_STDIN) && invocation_has(call, FLAG_NO_INPUT))
		return error_set(err, VITRO_E_USAGE, "--stdin and --no-input exclude each other");
	if (invocation_has(call, FLAG_LINGER) && !invocation_has(call, FLAG_SERVICE))
		return error_set(err, VITRO_E_USAGE, "--linger needs --service");
	for (int i = 0; i < call->setting_count; i++)
		if (apply_flag(repro, &call->settings[i], err) < 0)
			return configure_flag_error(call, call->settings[i].id, err);
	vitro_repro_set_detect_leaks(repro, invocation_has(call, FLAG_DETECT_LEAKS));
	vitro_repro_set_trust_stderr(repro, invocation_has(call, FLAG_TRUST_STDERR));
	return configure_minimize(call, repro, err);
}

struct run {
	const struct invocation *call;
	struct vitro_repro *repro;
	struct vitro_spec *spec;
	struct vitro_command *command;
	struct output_file *summary_file;
	const char **paths;
	bool is_one_input;
	json_t *held; /* one input's record, until it has been minimized */
	bool lacks_program;
	int result_failure; /* the errno of a write to --result */
};

static void run_release(struct run *run)
{
	output_file_free(&run->summary_file);
	json_decref(run->held);
	free(run->paths);
	vitro_command_free(run->command);
	vitro_spec_free(run->spec);
	vitro_repro_free(run->repro);
}

static int collect_paths(struct run *run, struct vitro_error *err)
{
	int count = 0;
	struct stat st;

	run->paths = calloc((size_t)run->call->setting_count + 1, sizeof(*run->paths));
	if (!run->paths)
		return error_no_memory(err);
	for (int at = 0; (run->paths[count] = invocation_next(run->call, FLAG_INPUT, &at)); count++)
		if (strcmp(run->paths[count], "-") == 0)
			run->paths[count] = "/dev/stdin";
	run->is_one_input = count == 0 ||
			    (count == 1 && (stat(run->paths[0], &st) < 0 || !S_ISDIR(st.st_mode)));
	return 0;
}

static bool on_record(void *context, const char *json, bool is_earlier)
{
	struct run *run = context;
	const struct invocation *call = run->call;
	AUTO_JSON json_t *record = NULL;

	if (call->result_file && dprintf(output_file_fd(call->result_file), "%s\n", json) < 0)
		run->result_failure = errno;
	if (is_earlier && !run->is_one_input)
		return true;
	if (invocation_has(call, FLAG_JSON)) {
		if (run->is_one_input && invocation_has(call, FLAG_MINIMIZE))
			run->held = report_parse(json, NULL);
		if (!run->held)
			report_print_json(json);
		return true;
	}
	record = report_parse(json, NULL);
	run->lacks_program |= member_equals(record, "result.outcome", "not_found") ||
			      member_equals(record, "fixed.result.outcome", "not_found");
	if (run->is_one_input)
		repro_view_record(record);
	else
		repro_view_line(record);
	return true;
}

/* Takes ownership of `report`. */
static int print_json(json_t *report, struct vitro_error *err)
{
	AUTO_FREE char *line = NULL;

	TRY(json_report(report, &line, err));
	report_print_json(line);
	return 0;
}

/* One input's record gets the member "minimized". With more inputs, each group gets a line. */
static int print_minimized(struct run *run, const json_t *summary, struct vitro_error *err)
{
	FOR_EACH (group, member(summary, "groups")) {
		json_t *minimized = member(group, "minimized");

		if (!minimized)
			continue;
		if (!invocation_has(run->call, FLAG_JSON))
			repro_view_minimized(group);
		else if (run->held)
			run->held = json_with(run->held, "minimized", json_incref(minimized));
		else
			TRY(print_json(
				json_pack("{ss sO sO sO sO}", "schema", "vitro.repro-minimized/1",
					  "input", member(group, "smallest.input"), "input_bytes",
					  member(group, "smallest.input_bytes"), "dedup_token",
					  member(group, "dedup_token"), "minimized", minimized),
				err));
	}
	return run->held ? print_json(take_pointer(&run->held), err) : 0;
}

static int commit_files(const struct run *run, const char *summary, struct vitro_error *err)
{
	errno = run->result_failure;
	if (run->result_failure)
		return error_from_path(err, "cannot write %s",
				       invocation_value(run->call, FLAG_RESULT));
	if (run->summary_file)
		TRY(output_file_commit_line(run->summary_file, summary, err));
	return run->call->result_file ? output_file_commit(run->call->result_file, err) : 0;
}

static int finish_run(struct run *run, const char *json, struct vitro_error *err)
{
	AUTO_JSON json_t *summary = report_parse(json, err);

	if (!summary)
		return VITRO_E_IO;
	if (!run->is_one_input && !invocation_has(run->call, FLAG_JSON))
		TRY(repro_view_summary(summary, err));
	TRY(print_minimized(run, summary, err));
	if (run->lacks_program)
		print_hint("bring a local program in with --copy FILE, and name it as ./FILE");
	TRY(commit_files(run, json, err));
	if (integer_at(summary, "errors") > 0 || integer_at(summary, "not_started") > 0)
		return STATUS_FAILED;
	return integer_at(summary, "unmet") > 0;
}

/* Returns whether every input has its record, and only minimizing was cut short. */
static bool was_minimizing(const char *json)
{
	AUTO_JSON json_t *summary = json ? report_parse(json, NULL) : NULL;

	return member(json_array_get(member(summary, "groups"), 0), "minimized") != NULL;
}

static int run_inputs(const struct run *run, struct scheduled_run *scheduled, char **summary,
		      struct vitro_error *err)
{
	const char *outputs[] = { invocation_value(run->call, FLAG_SUMMARY),
				  invocation_value(run->call, FLAG_RESULT) };

	TRY(scheduled_run_begin(scheduled, run->spec, run->command, err));
	for (size_t i = 0; i < ARRAY_SIZE(outputs); i++)
		if (outputs[i])
			TRY(vitro_schedule_ignore_path(scheduled->schedule, outputs[i], err));
	return vitro_repro_run_files(run->repro, run->spec, run->command, run->paths,
				     scheduled->schedule, summary, err);
}

static int cmd_repro(const struct invocation *call, struct vitro_error *err)
{
	const char *summary_path = invocation_value(call, FLAG_SUMMARY);
	AUTO(run_release) struct run run = { .call = call };
	struct scheduled_run scheduled = { call, on_record, &run, .bar.noun = "inputs" };
	AUTO_FREE char *summary = NULL;
	int status;

	if (invocation_has(call, FLAG_PARSE))
		return parse_log(call, invocation_value(call, FLAG_PARSE), err);
	run.repro = vitro_repro_new();
	TRY(run.repro ? configure_repro(call, run.repro, err) : error_no_memory(err));
	TRY(collect_paths(&run, err));
	TRY(configure_spec(call, &run.spec, err));
	TRY(configure_command(call, call->operands, &run.command, err));
	if (summary_path)
		TRY(output_file_open(summary_path, &run.summary_file, err));
	status = run_inputs(&run, &scheduled, &summary, err);
	if (was_minimizing(summary))
		scheduled.bar.noun = "smaller inputs";
	status = scheduled_run_end(&scheduled, status, err);
	if (status == 0)
		return finish_run(&run, summary, err);
	if (status > 0 && was_minimizing(summary))
		TRY(finish_run(&run, summary, err));
	else if (run.held)
		print_json(take_pointer(&run.held), NULL);
	return status;
}

const struct command repro_command = {
	.name = "repro",
	.operands = "[--] [PROGRAM...]",
	.summary = "Test whether inputs crash a program, and how",
	.examples =
		"vitro repro --copy ./parser --input crash.bin -- ./parser {poc}\n"
		"vitro repro --copy ./fuzzer --input crashes/ -j 4 -- ./fuzzer\n"
		"vitro repro --copy ./parser --input crash.bin --minimize -- ./parser\n"
		"vitro repro --image app:1 --fixed-image app:2 --input poc --expect class:double-free\n"
		"vitro repro --copy ./server --service 8080 --input requests/ -- ./server\n"
		"vitro repro --parse ci.log",
	.handler = cmd_repro,
	.groups = GROUP_SANDBOX | GROUP_ENVIRONMENT | GROUP_COMMAND | GROUP_SCHEDULE,
	.own_flags = own_flags,
	.refused = FLAG_BIT(FLAG_INTERACTIVE) | FLAG_BIT(FLAG_TTY) | FLAG_BIT(FLAG_STDIO),
	.flags_end = FLAGS_BEFORE_PROGRAM,
	.max_operands = ANY_NUMBER,
};
