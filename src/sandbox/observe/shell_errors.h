/* The lines in which dash, bash, BusyBox and zsh say that PATH has no such program. */
#pragma once

#include "base/buffer.h"

/* Calls `found` with each name, until that fails. */
int find_complaints(const struct buffer *output, int (*found)(void *context, const char *name),
		    void *context);
