/* The sandboxes that this server created. A name from a client is looked up only in this table. */
#pragma once

#include "frontend/mcp/limits.h"
#include "frontend/mcp/tools/call.h"

struct sandbox_slot {
	enum { SLOT_FREE, SLOT_CHANGING, SLOT_LIVE } state;
	struct vitro_sandbox *sandbox;
	struct tool_call *users; /* the calls that are using it */
};

struct sandbox_table {
	pthread_mutex_t lock;
	pthread_cond_t user_left;
	struct sandbox_slot slots[MAX_SANDBOXES];
};

#define SANDBOX_TABLE_INIT                                                               \
	{                                                                                \
		.lock = PTHREAD_MUTEX_INITIALIZER, .user_left = PTHREAD_COND_INITIALIZER \
	}

/* Starts a sandbox, and stores its name as a JSON string. */
int sandbox_table_add(struct sandbox_table *sandboxes, const struct mcp_config *config,
		      json_t **name, struct vitro_error *err);
/* Kills the commands that are running in it, and waits until it has gone. */
int sandbox_table_remove(struct sandbox_table *sandboxes, const char *name,
			 struct vitro_error *err);
/* Must be called only when no call is left. */
void sandbox_table_release(struct sandbox_table *sandboxes);

typedef int sandbox_task(struct tool_call *call, const struct vitro_sandbox *sandbox,
			 struct vitro_error *err);
/*
 * Runs `task` on the sandbox that the call names, which cannot be removed until the task returns.
 */
int sandbox_table_with(struct tool_call *call, sandbox_task *task, struct vitro_error *err);
