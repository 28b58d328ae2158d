/* The sandboxes that this server made. A client's word is looked up here and nowhere else. */
#pragma once

#include "frontend/mcp/limits.h"
#include "frontend/mcp/tools/call.h"

struct berth {
	enum { BERTH_FREE, BERTH_CHANGING, BERTH_LIVE } state;
	struct vitro_sandbox *sandbox;
	struct call *guests; /* the calls that are using it */
};

struct roster {
	pthread_mutex_t lock;
	pthread_cond_t guest_has_left;
	struct berth berths[MOST_SANDBOXES];
};

#define ROSTER_INIT                                                                           \
	{                                                                                     \
		.lock = PTHREAD_MUTEX_INITIALIZER, .guest_has_left = PTHREAD_COND_INITIALIZER \
	}

/* Starts a sandbox, and gives its name as a string. */
int roster_add(struct roster *roster, const struct mcp_ceiling *ceiling, json_t **name,
	       struct vitro_error *err);
/* Kills the commands that are running in it, and waits until it has gone. */
int roster_remove(struct roster *roster, const char *name, struct vitro_error *err);
/* When no call is left. */
void roster_release(struct roster *roster);

typedef int sandbox_task(struct call *call, const struct vitro_sandbox *sandbox,
			 struct vitro_error *err);
/* Performs `task` on the sandbox that the call names, which stays until the task returns. */
int roster_visit(struct call *call, sandbox_task *task, struct vitro_error *err);
