/* The internals of commands. */
#pragma once

#include "base/cancel.h"
#include "sandbox/accessors/command.h"
#include "sandbox/spec/spec.h"

struct vitro_command {
	struct spawn spawn;	    /* without the secrets */
	struct strlist secret_env;  /* NAME=VALUE */
	struct strlist literal_env; /* the variables of `spawn` whose values were given literally */
	const struct vitro_cancel *cancel;
	struct buffer input;
	bool has_set_input; /* even to nothing */
	int streams[3];
	uint64_t max_output;
	struct copy *copies_out;
	size_t copy_out_count;
};
