/* Converts flags to the library's objects. An error names the flag that caused it. */
#pragma once

#include "base/handles.h"
#include "frontend/cli/args/invocation.h"

/* The caller frees what these two create, even after a failure. */
int configure_spec(const struct invocation *call, struct vitro_spec **spec,
		   struct vitro_error *err);
/* Sets everything except the streams. `argv` may be empty. */
int configure_command(const struct invocation *call, const char *const *argv,
		      struct vitro_command **command, struct vitro_error *err);
/* Forwards the program's output, unless --json captures it. */
int configure_output(const struct invocation *call, struct vitro_command *command,
		     struct vitro_error *err);
/* Leaves `*ms` alone if the flag was not given. */
int configure_duration(const struct invocation *call, int id, uint64_t *ms,
		       struct vitro_error *err);
/* Puts the name of the flag in front of the error, and returns its code. */
int configure_flag_error(const struct invocation *call, int id, struct vitro_error *err);
/* Calls `set(object, value, err)` for each value of the flag, in order. */
#define CONFIGURE_EACH(call, id, set, object, err)                                             \
	({                                                                                     \
		const char *value_;                                                            \
		int status_ = 0;                                                               \
		for (int at_ = 0; status_ == 0 && (value_ = invocation_next(call, id, &at_));) \
			if (set(object, value_, err) < 0)                                      \
				status_ = configure_flag_error(call, id, err);                 \
		status_;                                                                       \
	})

/* Stores the engine that --engine names, or NULL for any engine. */
int configure_engine(const struct invocation *call, const char **engine, struct vitro_error *err);
