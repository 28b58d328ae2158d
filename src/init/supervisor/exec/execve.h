#pragma once

#include "proto/messages.h"

/*
 * As execvpe(), but never falls back on a shell. If it returns 0, the exit status says whether the
 * program is missing or cannot be executed, and why. `trying` is NULL, or PATH_MAX bytes that name
 * each file while it is tried.
 */
int program_exec(const struct strlist *argv, const struct strlist *env, char *trying,
		 struct termination *termination, struct vitro_error *err);
/* Executes the first `size` bytes of stdin, with no environment. Returns only on failure. */
int program_exec_from_stdin(const struct strlist *argv, size_t size, struct vitro_error *err);
