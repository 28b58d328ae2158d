#include "workflow/build/job.h"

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
	return spec_progress(job->spec, activity) ? job_check_cancel(job) : cancelled(job);
}

int job_fail_target(const struct build_job *job, enum build_status status, int code)
{
	job->outcome->status = status;
	error_copy(&job->outcome->failure, job->err);
	return code;
}
