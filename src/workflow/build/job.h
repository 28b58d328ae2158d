/* Holds the state of a running build, and declares its stages. */
#pragma once

#include "image/oci/digest.h"
#include "sandbox/process/capture.h"
#include "workflow/build/build.h"
#include "workflow/build/recipe.h"

struct build_job {
	const struct vitro_build *build;
	const char *name;
	const struct vitro_spec *spec;
	const struct vitro_command *command; /* may be NULL */
	struct build_recipe recipe;
	struct vitro_sandbox *sandbox;
	struct digest image_id; /* empty if the engine assigns the ID */
	struct build_outcome *outcome;
	struct vitro_error *err;
};

/* Reports `activity` to the progress callback. Fails if the build has been cancelled. */
int job_progress(const struct build_job *job, const char *activity);
/* Fails if the build has been cancelled. */
int job_check_cancel(const struct build_job *job);
/* Records the error in `job->err` as the target's failure, and returns `code`. */
int job_fail_target(const struct build_job *job, enum build_status status, int code);

/* Adds output to a build's log, with a mark where its middle was left out. */
int job_log_output(struct buffer *log, const struct output *output);

/* Starts the sandbox, with the base and the limits but none of the target's files. */
int steps_start(struct build_job *job);
/* Runs the recipe's steps and the checks, and makes the image. */
int steps_finish(struct build_job *job);

struct step {
	const char *const *argv;
	const struct strlist *variables; /* may be NULL */
	const char *title;		 /* logged in place of the argv, or NULL */
	bool may_fail;
	struct vitro_result *result;
};

#define AUTO_STEP AUTO(step_release)

/* Runs one program in the sandbox, and logs it. */
int step_run(const struct build_job *job, struct step *step);
void step_release(struct step *step);

/* Checks, before the steps run, that the base image has the target's runtime. */
int check_runtime(const struct build_job *job);
/* Checks, after the steps, that the target can start. This may change its command. */
int check_result(const struct build_job *job);

/* Has docker, podman or buildah build the user's own Dockerfile. */
int builder_run(struct build_job *job);
