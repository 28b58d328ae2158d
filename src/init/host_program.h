/* Starts host programs for the keeper. */
#pragma once

#include <stddef.h>
#include <sys/types.h>

/*
 * argv[0] is a path, and `env` may be NULL for none. Each of `fds` gets its index as its number; in
 * the first three, -1 keeps the keeper's own. All others are closed, and no signal stays ignored.
 */
pid_t host_program_start(char *const *argv, char *const *env, const int *fds, int count);
