#include "workflow/build/job.h"

#include "base/call_scope.h"
#include "sandbox/accessors/command.h"
#include "sandbox/accessors/spec.h"

static int cancelled(const struct build_job *job)
{
	return error_set(job->err, VITRO_E_CANCELLED, "the build was cancelled");
}

int job_check_cancel(const struct build_job *job)
{
	return cancel_has_fired(command_cancel(job->command)) ? cancelled(job) : 0;
}

int job_progress(const struct build_job *job, const char *activity)
{
	const struct fetch_options *fetch = spec_fetch_options(job->spec);

	if (fetch->progress && !call_progress(fetch->progress, fetch->context, activity, 0, 0))
		return cancelled(job);
	return job_check_cancel(job);
}

int job_fail_target(const struct build_job *job, enum build_status status, int code)
{
	job->outcome->status = status;
	error_copy(&job->outcome->failure, job->err);
	return code;
}
