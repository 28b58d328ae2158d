/*
 * Tells whether a sandbox's folder is in use. A lease is a lock that belongs to an open file, so
 * it passes to the process that inherits the descriptor, and ends however that process does.
 */
#pragma once

#include <stdbool.h>

#define LEASE_FILE "lease"

enum lease_part {
	LEASE_FILES,   /* its files are mounted, or are being made or removed */
	LEASE_RUNNING, /* it takes commands */
};

int lease_open(int dir);
/* Without `wait`, EAGAIN if another has it. ENOENT if the folder was removed meanwhile. */
int lease_take(int lease, enum lease_part part, bool wait);
/* Whether a descriptor other than `lease` has it. */
bool lease_is_taken(int lease, enum lease_part part);
