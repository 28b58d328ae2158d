/* Implements `vitro batch`: runs the commands in a JSON Lines file. */
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/strlist.h"
#include "base/text/affix.h"
#include "frontend/cli/args/configure.h"
#include "frontend/cli/output/message.h"
#include "frontend/cli/output/report.h"
#include "frontend/cli/schedule.h"
#include "json/members.h"

/* A file in the wrong format has an error on every line, so only the first few are printed. */
enum { MAX_ERRORS_PRINTED = 5 };

struct batch_summary {
	bool prints;
	uint64_t jobs;
	uint64_t failures;
	uint64_t errors;
};

static void print_job_error(const json_t *record)
{
	const json_t *error = member(record, "error");
	const char *message = text_at(error, "message");

	if (starts_with(message, "line "))
		print_message("%s", message);
	else
		print_message("line %lld: %s", integer_at(record, "line"), message);
	report_print_hint(error);
}

static bool on_record(void *context, const char *json, bool is_earlier)
{
	struct batch_summary *summary = context;
	AUTO_JSON json_t *record = report_parse(json, NULL);
	const json_t *exit_code = member(record, "exit_code");

	summary->jobs++;
	summary->failures += !json_is_integer(exit_code) || json_integer_value(exit_code) != 0;
	if (!is_earlier && member(record, "error") && ++summary->errors <= MAX_ERRORS_PRINTED)
		print_job_error(record);
	if (!is_earlier && summary->prints)
		report_print_json(json);
	return true;
}

static int open_jobs(const char *path, struct vitro_error *err)
{
	int fd = strcmp(path, "-") == 0 ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
					: open(path, O_RDONLY | O_NOCTTY | O_CLOEXEC);

	if (fd >= 0)
		return fd;
	return with_hint(error_from_path(err, "cannot read the jobs in %s", path), err,
			 "name a file with a job on each line, or - for stdin");
}

static int cmd_batch(const struct invocation *call, struct vitro_error *err)
{
	AUTO_SPEC struct vitro_spec *spec = NULL;
	AUTO_COMMAND struct vitro_command *command = NULL;
	AUTO_CLOSE int jobs = -1;
	struct batch_summary summary = { .prints = !invocation_has(call, FLAG_RESULTS) ||
						   invocation_has(call, FLAG_JSON) };
	struct scheduled_run scheduled = { call, on_record, &summary, .bar.noun = "jobs" };
	int status;

	TRY(configure_spec(call, &spec, err));
	TRY(configure_command(call, WORDS(NULL), &command, err));
	TRY(jobs = open_jobs(call->operands[0], err));
	status = scheduled_run_begin(&scheduled, spec, command, err);
	if (status == 0)
		status = vitro_batch_run(spec, command, jobs, scheduled.schedule, err);
	status = scheduled_run_end(&scheduled, status, err);
	if (status != 0 || summary.failures == 0)
		return status;
	print_message("%" PRIu64 " of %" PRIu64 " %s did not exit 0", summary.failures,
		      summary.jobs, summary.jobs == 1 ? "job" : "jobs");
	return 1;
}

const struct command batch_command = {
	.name = "batch",
	.operands = "JOBS.jsonl",
	.summary = "Run many commands, each in a fresh sandbox",
	.examples = "echo '{\"id\": \"a\", \"argv\": [\"echo\", \"hello\"]}' | vitro batch -\n"
		    "vitro batch -j 8 --copy ./grader --timeout 5s jobs.jsonl\n"
		    "vitro batch --results results.jsonl --resume jobs.jsonl",
	.handler = cmd_batch,
	.groups = GROUP_SANDBOX | GROUP_ENVIRONMENT | GROUP_LIMITS | GROUP_SCHEDULE,
	.min_operands = 1,
	.max_operands = 1,
};
