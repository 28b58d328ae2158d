/* Queues tool calls, and runs them on a thread pool in order of arrival. */
#pragma once

#include "base/thread_pool.h"
#include "frontend/mcp/limits.h"
#include "frontend/mcp/tools/call.h"

struct rpc_workers {
	struct thread_pool threads;
	pthread_mutex_t lock; /* protects all members below */
	struct tool_call *waiting;
	struct tool_call *running;
	size_t open_calls;
	size_t open_bytes;
};

void rpc_workers_init(struct rpc_workers *workers);
/* Queues a copy of `call`. A call that removes a sandbox goes to the front. */
int rpc_workers_submit(struct rpc_workers *workers, const struct tool_call *call,
		       struct vitro_error *err);
/* Cancels the call with this id, if there is one. It gets no reply. */
void rpc_workers_cancel(struct rpc_workers *workers, const json_t *id);
/* Gives the open calls this long to finish, and cancels the rest. */
void rpc_workers_shut_down(struct rpc_workers *workers, unsigned grace_seconds);
/* Joins the threads, after rpc_workers_shut_down(). */
void rpc_workers_join(struct rpc_workers *workers);
