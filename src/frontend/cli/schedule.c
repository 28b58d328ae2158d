#include "frontend/cli/schedule.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "base/descriptor.h"
#include "base/error.h"
#include "frontend/cli/args/configure.h"
#include "frontend/cli/args/values.h"
#include "frontend/cli/interruption.h"
#include "frontend/cli/output/message.h"
#include "frontend/cli/output/progress.h"
#include "frontend/cli/output/report.h"
#include "frontend/cli/signals.h"

/* Allows time to remove many containers. A second signal exits immediately. */
enum { CANCEL_TIMEOUT_S = 20 };

static bool on_record(void *context, const char *json, bool is_earlier)
{
	struct scheduled_run *scheduled = context;
	bool keep_going;

	if (!is_earlier)
		progress_show(&scheduled->bar, NULL, 0, 0);
	keep_going = scheduled->receiver(scheduled->context, json, is_earlier);
	if (fflush(stdout) != 0 || ferror(stdout))
		scheduled->write_error = errno ? errno : EIO;
	return keep_going && !scheduled->write_error;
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
		return configure_flag_error(call, FLAG_JOBS, err);
	if (resume && !results)
		return with_hint(error_set(err, VITRO_E_USAGE,
					   "--resume needs the results file of the earlier run"),
				 err, "add --results FILE");
	return results ? vitro_schedule_set_results(schedule, results, resume, err) : 0;
}

int scheduled_run_begin(struct scheduled_run *scheduled, struct vitro_spec *spec,
			struct vitro_command *command, struct vitro_error *err)
{
	scheduled->schedule = vitro_schedule_new();
	if (!scheduled->schedule)
		return error_no_memory(err);
	TRY(configure_schedule(scheduled->call, scheduled->schedule, err));
	TRY(interruption_begin(&scheduled->interruption, spec, command, &scheduled->pull, err));
	signals_set_grace(scheduled->interruption.signals, CANCEL_TIMEOUT_S);
	/*
	 * Each job uses about twenty descriptors, so the usual limit of 1024 is reached at -j 50.
	 */
	raise_descriptor_limit();
	vitro_schedule_set_receiver(scheduled->schedule, on_record, scheduled);
	if (isatty(STDERR_FILENO))
		vitro_schedule_set_progress(scheduled->schedule, progress_show, &scheduled->bar);
	return 0;
}

static int exit_status_of(const struct scheduled_run *scheduled, int code, int signal_number,
			  struct vitro_error *err)
{
	const char *results = invocation_value(scheduled->call, FLAG_RESULTS);

	/* The signal also stops a pull or an engine's client, which shows as an error. */
	if (code != 0 && signal_number) {
		print_message("interrupted: the %s that were under way have no result",
			      scheduled->bar.noun);
		if (results)
			print_hint("add --resume to continue with %s", results);
		return 128 + signal_number;
	}
	if (code >= 0 && scheduled->write_error) {
		errno = scheduled->write_error;
		clearerr(stdout);
		return report_streamed(error_from_path(err, "cannot write to stdout"));
	}
	return code > 0 ? STATUS_FAILED : code;
}

int scheduled_run_end(struct scheduled_run *scheduled, int code, struct vitro_error *err)
{
	code = exit_status_of(scheduled, code, interruption_end(&scheduled->interruption), err);
	vitro_schedule_free(scheduled->schedule);
	return code;
}
