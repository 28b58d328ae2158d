/* The locks of a long-lived sandbox. docs/architecture.md says which state holds which. */
#pragma once

#include "sandbox/store/handle.h"

#define AUTO_TRANSITION AUTO(transition_end)

/*
 * Keeps every other restart, removal and prune away until transition_end(). Returns 0 with the
 * lock in `lock`, and fails if the handle has gone stale meanwhile. Without `wait`, returns 1 if
 * another transition is under way.
 */
int transition_begin(const struct vitro_sandbox *sandbox, bool wait, int *lock,
		     struct vitro_error *err);
void transition_end(int *lock);

/*
 * Takes the lease of a stopped sandbox's files into `site`. Returns 1 if it is running instead, or
 * without `wait` if anything else has them.
 */
int sandbox_take_lease(const struct vitro_sandbox *sandbox, bool wait, struct scratch *site,
		       struct vitro_error *err);
/* Stops the sandbox, and takes that lease. The caller has begun a transition. */
int sandbox_stop_and_take_lease(const struct vitro_sandbox *sandbox, enum stop_purpose purpose,
				uint64_t grace_ms, struct scratch *site, struct vitro_error *err);
