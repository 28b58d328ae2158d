/* Lets one thread write to pipes without SIGPIPE, and without touching the process's handlers. */
#pragma once

#include <stdbool.h>

#include "base/cleanup.h"

struct sigpipe_guard {
	bool was_blocked;
	bool was_pending;
};

struct sigpipe_guard sigpipe_hold(void);
void sigpipe_release(const struct sigpipe_guard *guard);

/* Blocks SIGPIPE until the end of the scope. */
#define HOLD_SIGPIPE \
	AUTO(sigpipe_release) __attribute__((unused)) struct sigpipe_guard guard_ = sigpipe_hold()
