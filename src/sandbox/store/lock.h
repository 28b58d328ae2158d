/* The locks of a persistent sandbox. See "States and locks" in docs/development/architecture.md. */
#pragma once

#include "sandbox/store/handle.h"

#define AUTO_TRANSITION AUTO(transition_end)

/*
 * Excludes every other restart, removal, prune and use of snapshots until transition_end(). Returns
 * 0 with the lock in `lock`, and fails if the handle has become stale meanwhile. Without `wait`,
 * returns 1 if another transition is in progress.
 */
int transition_begin(const struct vitro_sandbox *sandbox, bool wait, int *lock,
		     struct vitro_error *err);
/* Takes that lock without a handle. Sets errno on failure. */
int transition_lock(int dir, bool wait, int *lock);
void transition_end(int *lock);

/*
 * Takes the lease on a stopped sandbox's files, and fills in the scratch struct. Returns 1 if the
 * sandbox is running or, without `wait`, if anything else holds the lease.
 */
int sandbox_take_lease(const struct vitro_sandbox *sandbox, bool wait, struct scratch *state,
		       struct vitro_error *err);
/* Stops the sandbox and takes that lease. The caller must hold the transition lock. */
int sandbox_stop_and_take_lease(const struct vitro_sandbox *sandbox, enum stop_purpose purpose,
				uint64_t grace_ms, struct scratch *state, struct vitro_error *err);
