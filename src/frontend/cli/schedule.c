#include "frontend/cli/schedule.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "frontend/cli/args/configure.h"
#include "frontend/cli/args/values.h"
#include "frontend/cli/interruption.h"
#include "frontend/cli/output/message.h"
#include "frontend/cli/output/progress.h"
#include "frontend/cli/output/report.h"
#include "frontend/cli/signals.h"
#include "frontend/failure.h"

/* Allows time to remove many containers. A second signal exits immediately. */
enum { CANCEL_TIMEOUT_S = 20 };

struct many {
	const struct invocation *call;
	struct vitro_schedule *schedule;
	struct interruption interruption;
	struct progress pull;
	struct progress bar;
	vitro_receiver *receiver;
	void *context;
	int write_error; /* of stdout */
};

static bool on_record(void *context, const char *json, bool is_earlier)
{
	struct many *many = context;
	bool keep_going;

	if (!is_earlier)
		progress_show(&many->bar, NULL, 0, 0);
	keep_going = many->receiver(many->context, json, is_earlier);
	if (fflush(stdout) != 0 || ferror(stdout))
		many->write_error = errno ? errno : EIO;
	return keep_going && !many->write_error;
}

static int configure_schedule(const struct invocation *call, struct vitro_schedule *schedule,
			      struct vitro_error *err)
{
	const char *jobs = invocation_value(call, FLAG_JOBS);
	const char *results = invocation_value(call, FLAG_RESULTS);
	const bool resume = invocation_has(call, FLAG_RESUME);
	uint64_t count;

	if (jobs && (value_parse_count(jobs, &count, err) < 0 ||
		     vitro_schedule_set_parallel(schedule, count, err) < 0))
		return configure_blame(call, FLAG_JOBS, err);
	if (resume && !results)
		return fail(err, VITRO_E_USAGE, "add --results FILE",
			    "--resume needs the results file of the earlier run");
	return results ? vitro_schedule_set_results(schedule, results, resume, err) : 0;
}

/* Each job uses about twenty descriptors, so the usual limit of 1024 is reached at -j 50. */
static void raise_nofile_limit(void)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
		limit.rlim_cur = limit.rlim_max;
		setrlimit(RLIMIT_NOFILE, &limit);
	}
}

static int set_up(struct many *many, struct vitro_spec *spec, struct vitro_command *command,
		  struct vitro_error *err)
{
	int code;

	if (!many->schedule)
		return fail_memory(err);
	code = configure_schedule(many->call, many->schedule, err);
	if (code == 0)
		code = interruption_begin(&many->interruption, spec, command, &many->pull, err);
	if (code < 0)
		return code;
	signals_set_patience(many->interruption.signals, CANCEL_TIMEOUT_S);
	raise_nofile_limit();
	vitro_schedule_set_receiver(many->schedule, on_record, many);
	if (isatty(STDERR_FILENO))
		vitro_schedule_set_progress(many->schedule, progress_show, &many->bar);
	return 0;
}

int many_begin(const struct invocation *call, struct vitro_spec *spec,
	       struct vitro_command *command, const char *noun, vitro_receiver *receiver,
	       void *context, struct many **many, struct vitro_error *err)
{
	struct many *made = malloc(sizeof(*made));
	int code;

	*many = NULL;
	if (!made)
		return fail_memory(err);
	*made = (struct many){
		.call = call,
		.schedule = vitro_schedule_new(),
		.bar.noun = noun,
		.receiver = receiver,
		.context = context,
	};
	code = set_up(made, spec, command, err);
	if (code < 0)
		return many_end(made, code, err);
	*many = made;
	return 0;
}

struct vitro_schedule *many_schedule(const struct many *many)
{
	return many->schedule;
}

static int exit_status_of(const struct many *many, int code, int signal_number, struct vitro_error *err)
{
	const char *results = invocation_value(many->call, FLAG_RESULTS);

	/* The signal also stops a pull or an engine's client, which shows as an error. */
	if (code != 0 && signal_number) {
		say("interrupted: the %s that were under way have no result", many->bar.noun);
		if (results)
			say_hint("add --resume to continue with %s", results);
		return 128 + signal_number;
	}
	if (code >= 0 && many->write_error) {
		errno = many->write_error;
		clearerr(stdout);
		return report_streamed(fail_errno(err, "cannot write to stdout"));
	}
	return code > 0 ? STATUS_FAILED : code;
}

int many_end(struct many *many, int code, struct vitro_error *err)
{
	if (!many)
		return code;
	code = exit_status_of(many, code, interruption_end(&many->interruption), err);
	vitro_schedule_free(many->schedule);
	free(many);
	return code;
}
