/* One build under way, and the parts that carry it out. */
#pragma once

#include "image/oci/digest.h"
#include "sandbox/process/capture.h"
#include "sandbox/spec/command.h"
#include "workflow/build/build.h"
#include "workflow/build/recipe.h"

struct build_job {
	const struct vitro_build *build;
	const char *name;
	const struct vitro_spec *spec;
	const struct vitro_command *command; /* may be NULL */
	struct build_recipe recipe;
	struct vitro_sandbox *sandbox;
	struct digest made; /* the id of its image, or empty where the engine gives that */
	struct build_outcome *outcome;
	struct vitro_error *err;
};

/* Tells the caller what is being done. Fails if the build is to stop. */
int job_progress(const struct build_job *job, const char *activity);
/* Only the second of those. */
int job_check_cancel(const struct build_job *job);
/* Makes the error in `job->err` the target's failure, and passes `code` on. */
int job_blame_target(const struct build_job *job, enum build_status status, int code);

/* Adds output to a build's log, with a mark where its middle was left out. */
int job_log_output(struct buffer *log, const struct output *output);

/* Starts the sandbox, with the base and the limits but none of the target's files. */
int steps_start(struct build_job *job);
/* Runs the recipe's steps and the checks, and makes the image. */
int steps_finish(struct build_job *job);

struct step {
	const char *const *argv;
	const struct strlist *variables; /* may be NULL */
	const char *title;		 /* in place of the argv, or NULL */
	bool may_fail;
	struct vitro_result *result;
};

#define AUTO_STEP AUTO(step_release)

/* Runs one program in the sandbox, and logs it. */
int step_run(const struct build_job *job, struct step *step);
void step_release(struct step *step);

/* Before the steps: that the base has the target's runtime. */
int check_runtime(const struct build_job *job);
/* After them: that the target has what it needs to start. This may settle its command. */
int check_result(const struct build_job *job);

/* Has docker, podman or buildah build the user's own Dockerfile. */
int builder_run(const struct build_job *job);
