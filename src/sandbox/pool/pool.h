/* The steps of vitro_pool_run(), for workflows that need to use the sandbox between them. */
#pragma once

#include "sandbox/accessors/process.h"
#include "json/text.h"

/*
 * Returns a fresh sandbox that contains the spec's copies and has not started its command.
 * Continue with process_start() and vitro_process_wait(). Any failure other than FAULT_BUSY or
 * FAULT_LOST is FAULT_SHARED.
 */
int pool_take(struct vitro_pool *pool, const struct vitro_command *command,
	      struct vitro_process **process, struct vitro_error *err);
/* Like vitro_process_free(), but the remains of the sandbox are removed in the background. */
void pool_retire(struct vitro_pool *pool, struct vitro_process *process);

/*
 * Creates the first sandbox, with the spec's pull policy and progress callback. Call it before any
 * other use.
 */
int pool_prime(struct vitro_pool *pool, struct vitro_error *err);
/*
 * Returns the first sandbox's result before any command ran, or NULL if it could not be created.
 * It also has the "workdir" and the "user" in effect. The pool owns it.
 */
json_t *pool_first_result(const struct vitro_pool *pool);
/* Removes the prestarted sandboxes, and starts no more for a few seconds. */
void pool_drain(struct vitro_pool *pool);
/* Stops creating sandboxes, and stops waiting for slow ones. Any thread may call it. */
void pool_cancel(struct vitro_pool *pool);
