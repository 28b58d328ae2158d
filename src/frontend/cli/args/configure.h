/* Converts flags to the library's objects. An error names the flag that caused it. */
#pragma once

#include "frontend/cli/args/invocation.h"

int configure_spec(const struct invocation *call, struct vitro_spec **spec,
		   struct vitro_error *err);
/* Sets everything except the streams. `argv` may be empty. */
int configure_command(const struct invocation *call, const char *const *argv,
		      struct vitro_command **command, struct vitro_error *err);
/* Leaves `*ms` alone if the flag was not given. */
int configure_duration(const struct invocation *call, int id, uint64_t *ms,
		       struct vitro_error *err);
/* Puts the name of the flag in front of the error, and returns its code. */
int configure_flag_error(const struct invocation *call, int id, struct vitro_error *err);
/* Stores the engine that --engine names, or NULL for any engine. */
int configure_engine(const struct invocation *call, const char **engine, struct vitro_error *err);
