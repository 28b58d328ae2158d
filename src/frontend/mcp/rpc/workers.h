/* The thread pool that runs tool calls in order of arrival. */
#pragma once

#include "frontend/mcp/limits.h"
#include "frontend/mcp/tools/call.h"

struct rpc_workers {
	pthread_mutex_t lock;
	pthread_cond_t has_work;
	pthread_cond_t has_finished;
	struct call *waiting;
	struct call *running;
	size_t open_calls;
	size_t open_bytes;
	pthread_t threads[MAX_RUNNING_CALLS];
	size_t thread_count;
	bool is_shutting_down;
};

#define RPC_WORKERS_INIT                                                                 \
	{                                                                                \
		.lock = PTHREAD_MUTEX_INITIALIZER, .has_work = PTHREAD_COND_INITIALIZER, \
		.has_finished = PTHREAD_COND_INITIALIZER                                 \
	}

/* Queues a copy of `call`. A call that removes a sandbox goes to the front. */
int rpc_workers_submit(struct rpc_workers *workers, const struct call *call,
		       struct vitro_error *err);
/* Cancels the call with this id, if there is one. It gets no reply. */
void rpc_workers_cancel(struct rpc_workers *workers, const json_t *id);
/* Gives the open calls this long to finish, and cancels the rest. */
void rpc_workers_shut_down(struct rpc_workers *workers, unsigned grace_seconds);
/* Joins the threads, after rpc_workers_shut_down(). */
void rpc_workers_join(struct rpc_workers *workers);
