/* A program, the command line that asked for it, and the sandbox that it runs in. */
#pragma once

#include "frontend/cli/args/invocation.h"

struct progress;

struct job {
	const struct invocation *call;
	const char *const *argv;
	/* To run the job, one of these is set: a sandbox to make, or one that exists. */
	const struct vitro_spec *spec;
	const struct vitro_sandbox *sandbox;
	struct progress *progress; /* of the image pull */
};
