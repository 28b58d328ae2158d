/* vitro_pool_run() in its steps, for a workflow that has business in the sandbox between them. */
#pragma once

#include "sandbox/process/process.h"

/*
 * A fresh sandbox with the spec's copies in it, whose command has not begun: its door is
 * `instance.door`. Go on with process_start() and vitro_process_wait(). A failure that is neither
 * FAULT_BUSY nor FAULT_LOST is FAULT_SHARED.
 */
int pool_take(struct vitro_pool *pool, const struct vitro_command *command,
	      struct vitro_process **process, struct vitro_error *err);
/* As vitro_process_free(), but what is left of the sandbox is removed in the background. */
void pool_retire(struct vitro_pool *pool, struct vitro_process *process);

/* Before any other use: makes the first sandbox, with the spec's pull policy and progress. */
int pool_prime(struct vitro_pool *pool, struct vitro_error *err);
/* Borrowed: that sandbox's result before any command, or NULL if it could not be made. */
json_t *pool_first_result(const struct vitro_pool *pool);
/* Removes the sandboxes that were made ahead, and makes none for some seconds. */
void pool_stand_down(struct vitro_pool *pool);
/* In any thread: no more sandboxes are made, and those that are slow to come are not waited for. */
void pool_give_up(struct vitro_pool *pool);
