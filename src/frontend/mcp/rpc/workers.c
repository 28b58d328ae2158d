#include "frontend/mcp/rpc/workers.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/error.h"
#include "frontend/mcp/tools/tools.h"

/* Returns the pointer that points to `call`. For NULL, that is the end of the list. */
static struct tool_call **link_to(struct tool_call **list, const struct tool_call *call)
{
	while (*list != call)
		list = &(*list)->next;
	return list;
}

static void run_call(struct tool_call *call)
{
	struct vitro_error *err = vitro_error_new();

	if (!err || !call->cancel)
		reply_error(&call->reply, RPC_INTERNAL_ERROR, NULL, "Out of memory or descriptors");
	else if (call->state == CALL_OPEN && call->tool->perform(call, err) < 0)
		call_fail(call, err);
	vitro_error_free(err);
}

static void free_call(struct tool_call *call)
{
	reply_release(&call->reply);
	json_decref(call->arguments);
	vitro_cancel_free(call->cancel);
	free(call);
}

static struct tool_call *take_next(struct rpc_workers *workers)
{
	pthread_mutex_lock(&workers->lock);

	struct tool_call *call = workers->waiting;

	workers->waiting = call->next;
	call->next = workers->running;
	workers->running = call;
	call->cancel = vitro_cancel_new();
	pthread_mutex_unlock(&workers->lock);
	return call;
}

/* Runs once for each call that was queued. */
static void run_next(void *context)
{
	struct rpc_workers *workers = context;
	struct tool_call *call = take_next(workers);

	run_call(call);
	pthread_mutex_lock(&workers->lock);
	*link_to(&workers->running, call) = call->next;
	workers->open_calls--;
	workers->open_bytes -= call->memory_size;
	pthread_mutex_unlock(&workers->lock);
	free_call(call);
}

void rpc_workers_init(struct rpc_workers *workers)
{
	*workers = (struct rpc_workers){ .lock = PTHREAD_MUTEX_INITIALIZER };
	thread_pool_init(&workers->threads, MAX_RUNNING_CALLS, run_next, workers);
}

/*
 * A removal goes first because the commands that it must kill may occupy every thread, with more
 * queued.
 */
static void put_first(struct rpc_workers *workers, struct tool_call *removal)
{
	const json_t *sandbox = json_object_get(removal->arguments, "sandbox");

	removal->next = workers->waiting;
	workers->waiting = removal;
	for (const struct tool_call *call = workers->running; call; call = call->next)
		if (call->cancel &&
		    json_equal(sandbox, json_object_get(call->arguments, "sandbox")))
			vitro_cancel_fire(call->cancel);
}

static int enqueue(struct rpc_workers *workers, const struct tool_call *call,
		   struct vitro_error *err)
{
	if (workers->open_calls == MAX_OPEN_CALLS ||
	    workers->open_bytes + call->memory_size > MAX_OPEN_BYTES)
		return with_hint(
			error_set(
				err, VITRO_E_TOO_LARGE,
				"too many calls are waiting: the limit is %d calls and %d MiB in total",
				MAX_OPEN_CALLS, MAX_OPEN_BYTES / MIB),
			err, "try again when some have been answered");

	struct tool_call *copy = malloc(sizeof(*copy));

	if (!copy)
		return error_no_memory(err);
	/* The thread needs the lock, so it cannot look for the call before it is queued. */
	if (thread_pool_submit(&workers->threads) < 0) {
		free(copy);
		return error_from_errno(err, "cannot start a thread");
	}
	*copy = *call;
	copy->reply = reply_keep(&call->reply);
	json_incref(copy->arguments);
	if (copy->tool->removes_sandbox)
		put_first(workers, copy);
	else
		*link_to(&workers->waiting, NULL) = copy;
	workers->open_calls++;
	workers->open_bytes += call->memory_size;
	return 0;
}

int rpc_workers_submit(struct rpc_workers *workers, const struct tool_call *call,
		       struct vitro_error *err)
{
	pthread_mutex_lock(&workers->lock);

	int code = enqueue(workers, call, err);

	pthread_mutex_unlock(&workers->lock);
	return code;
}

/* A NULL id cancels every call. */
static void cancel_among(struct tool_call *calls, const json_t *id)
{
	for (struct tool_call *call = calls; call; call = call->next) {
		enum call_state open = CALL_OPEN;

		if ((!id || json_equal(id, call->reply.id)) &&
		    atomic_compare_exchange_strong(&call->state, &open, CALL_CANCELLED) &&
		    call->cancel)
			vitro_cancel_fire(call->cancel);
	}
}

void rpc_workers_cancel(struct rpc_workers *workers, const json_t *id)
{
	pthread_mutex_lock(&workers->lock);
	cancel_among(workers->waiting, id);
	cancel_among(workers->running, id);
	pthread_mutex_unlock(&workers->lock);
}

void rpc_workers_shut_down(struct rpc_workers *workers, unsigned grace_seconds)
{
	thread_pool_wait(&workers->threads, clock_now() + grace_seconds * SECOND);
	rpc_workers_cancel(workers, NULL);
}

void rpc_workers_join(struct rpc_workers *workers)
{
	thread_pool_release(&workers->threads);
}
