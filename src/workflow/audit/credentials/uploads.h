/*
 * Reads from a command line the files that a network client is to send. These clients open a file
 * only once they are connected, so a sandbox with no network never sees them read it.
 */
#pragma once

#include "sandbox/observe/observe.h"

/* Must be zero-initialized. */
struct uploads {
	struct strlist paths; /* absolute; files or directories */
	bool is_filtered;     /* an option leaves out part of a directory */
};

#define AUTO_UPLOADS AUTO(uploads_release)

void uploads_release(struct uploads *uploads);

/* Fails only if memory runs out. */
int uploads_find(struct uploads *uploads, const struct seen_command *command);
