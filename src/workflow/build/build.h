/* From a target to an image, for `vitro build` and for workflows that start with a build. */
#pragma once

#include "base/buffer.h"
#include "workflow/build/detect/target.h"

struct vitro_build {
	char *target;
	struct target_type type;
	char *base;	  /* NULL for the type's default */
	char *dockerfile; /* the user's own, in place of a recipe; or NULL */
	struct strlist arguments;
	uint64_t timeout_ms;		  /* of each step */
	const struct strlist *more_hosts; /* that steps may reach besides the index; or NULL */
	char *left_out; /* a directory, perhaps in the target, that takes the results; or NULL */
};

enum build_status {
	BUILD_DONE,
	BUILD_REUSED,	   /* nothing had changed */
	BUILD_BAD_TARGET,  /* empty, broken, unclear, or for another machine */
	BUILD_STEP_FAILED, /* the log tells how */
};

struct build_outcome {
	enum build_status status;
	struct vitro_error failure; /* of a build that failed: why, and what to do */
	struct target target;
	char *image;	    /* its Cmd is the target's command; NULL after a failure */
	const char *engine; /* that has the image, or NULL */
	char *base;
	struct buffer dockerfile; /* empty for a bad target */
	struct buffer log;	  /* a workload's bytes, bounded, with secrets masked */
	struct strlist missing_libraries;
	char *directory;     /* in which the Dockerfile and the log are kept, or NULL */
	const char *builder; /* the program that built the user's own Dockerfile, or NULL */
};

#define AUTO_BUILD_OUTCOME AUTO(build_outcome_release)

/*
 * Makes the image `name`. Without a name, the image gets one that is the same for each build of
 * that target and base, so that it is reused. `outcome` must be zeroed.
 *
 * Of `spec` it takes the engine, runtime, limits, pull policy and progress; of `command`, which may
 * be NULL, the environment, secrets and cancel token.
 *
 * A build that fails for the target's sake returns 0. An error is vitro's own or the caller's: no
 * such path, no engine, no base image, or a cancel, which is VITRO_E_IO.
 */
int build_image(const struct vitro_build *build, const char *name, const struct vitro_spec *spec,
		const struct vitro_command *command, struct build_outcome *outcome,
		struct vitro_error *err);
void build_outcome_release(struct build_outcome *outcome);

static inline bool build_has_failed(const struct build_outcome *outcome)
{
	return outcome->status >= BUILD_BAD_TARGET;
}
