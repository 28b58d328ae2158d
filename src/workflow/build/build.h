/* Builds an image from a target, for `vitro build` and for workflows that start with a build. */
#pragma once

#include <dirent.h>

#include "base/buffer.h"
#include "workflow/build/detect/target.h"

struct vitro_build {
	char *target;
	struct target_type type;
	char *base;	  /* NULL for the type's default */
	char *dockerfile; /* the user's own, in place of a recipe; or NULL */
	struct strlist arguments;
	uint64_t timeout_ms;		   /* of each step */
	const struct strlist *extra_hosts; /* hosts allowed besides the package index, or NULL */
	char *results_directory; /* a results directory to exclude from the context, or NULL */
};

enum build_status {
	BUILD_DONE,
	BUILD_REUSED,	   /* nothing had changed */
	BUILD_BAD_TARGET,  /* empty, broken, ambiguous or for another architecture */
	BUILD_STEP_FAILED, /* the log has the details */
};

struct build_outcome {
	enum build_status status;
	struct vitro_error failure; /* why the build failed, and what to do */
	struct target target;
	char *image;	    /* its Cmd is the target's command; NULL after a failure */
	const char *engine; /* the engine that has the image, or NULL */
	char *base;
	struct buffer dockerfile; /* empty for a bad target */
	struct buffer log;	  /* untrusted; bounded, with secrets masked */
	struct strlist missing_libraries;
	char *directory;     /* holds the Dockerfile and the log, or NULL */
	const char *builder; /* the program that built the user's own Dockerfile, or NULL */
	DIR *hold;	     /* keeps a prune from removing the image */
};

#define AUTO_BUILD_OUTCOME AUTO(build_outcome_release)

/*
 * Builds the image `name`. If `name` is NULL, one is derived from the target and the base, so that
 * later builds reuse the image. `outcome` must be zeroed.
 *
 * `spec` supplies the engine, runtime, limits, pull policy and progress callback. `command`, which
 * may be NULL, supplies the environment, secrets and cancel token.
 *
 * Returns 0 even if the build fails because of the target. An error is vitro's or the caller's: a
 * missing path, engine or base image, or a cancellation, which is VITRO_E_CANCELLED.
 */
int build_image(const struct vitro_build *build, const char *name, const struct vitro_spec *spec,
		const struct vitro_command *command, struct build_outcome *outcome,
		struct vitro_error *err);
void build_outcome_release(struct build_outcome *outcome);

static inline bool build_has_failed(const struct build_outcome *outcome)
{
	return outcome->status >= BUILD_BAD_TARGET;
}
