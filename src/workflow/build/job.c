#include "workflow/build/job.h"

#include "base/call_scope.h"

static int cancelled(const struct build_job *job)
{
	return error_set(job->err, VITRO_E_CANCELLED, "the build was cancelled");
}

int job_check_cancel(const struct build_job *job)
{
	return job->command && job->command->cancel && cancel_has_fired(job->command->cancel)
		       ? cancelled(job)
		       : 0;
}

int job_progress(const struct build_job *job, const char *activity)
{
	const struct fetch_options *fetch = &job->spec->fetch;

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
