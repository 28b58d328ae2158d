/* Finds the "command not found" messages of dash, bash, BusyBox and zsh in a command's output. */
#pragma once

#include "base/buffer.h"

/* Calls `found` with each program's name, and stops if it fails. */
int find_shell_errors(const struct buffer *output, int (*found)(void *context, const char *name),
		      void *context);
