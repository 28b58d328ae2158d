/* Finds the "command not found" messages of dash, bash, BusyBox and zsh in a command's output. */
#pragma once

#include "base/buffer.h"

#define SHELL_SEARCH_GAP                                                                            \
	"a shell looks for a program without trying to run it, so one that it lacks is known only " \
	"if its error message is in the captured output"

/* Calls `found` with each program's name, and stops if it fails. */
int find_shell_errors(const struct buffer *output, int (*found)(void *context, const char *name),
		      void *context);
