/* One program that `run` or `exec` attends from its start to its result. */
#pragma once

#include "invocation.h"

struct job {
	const struct invocation *call;
	const char *const *argv;
	/* Exactly one of these is set: a sandbox to make, or one that exists. */
	const struct vitro_spec *spec;
	const struct vitro_sandbox *sandbox;
};
