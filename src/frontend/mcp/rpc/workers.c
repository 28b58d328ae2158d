#include "frontend/mcp/rpc/workers.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <time.h>

#include "base/error.h"
#include "frontend/mcp/tools/tools.h"

/* Returns the pointer that points to `call`. For NULL, that is the end of the list. */
static struct call **link_to(struct call **list, const struct call *call)
{
	while (*list != call)
		list = &(*list)->next;
	return list;
}

static void run_call(struct call *call)
{
	struct vitro_error *err = vitro_error_new();

	if (!err || !call->cancel)
		reply_error(&call->reply, RPC_INTERNAL_ERROR, NULL, "Out of memory or descriptors");
	else if (call->state == CALL_OPEN && call->tool->perform(call, err) < 0)
		call_fail(call, err);
	vitro_error_free(err);
}

static void free_call(struct call *call)
{
	reply_release(&call->reply);
	json_decref(call->arguments);
	vitro_cancel_free(call->cancel);
	free(call);
}

/* Returns NULL once the pool is shutting down and the queue is empty. */
static struct call *take_next(struct rpc_workers *workers)
{
	pthread_mutex_lock(&workers->lock);
	while (!workers->waiting && !workers->is_shutting_down)
		pthread_cond_wait(&workers->has_work, &workers->lock);

	struct call *call = workers->waiting;

	if (call) {
		workers->waiting = call->next;
		call->next = workers->running;
		workers->running = call;
		call->cancel = vitro_cancel_new();
	}
	pthread_mutex_unlock(&workers->lock);
	return call;
}

static void *worker_thread(void *context)
{
	struct rpc_workers *workers = context;
	struct call *call;

	while ((call = take_next(workers))) {
		run_call(call);
		pthread_mutex_lock(&workers->lock);
		*link_to(&workers->running, call) = call->next;
		workers->open_calls--;
		workers->open_bytes -= call->memory_size;
		pthread_cond_signal(&workers->has_finished);
		pthread_mutex_unlock(&workers->lock);
		free_call(call);
	}
	return NULL;
}

/*
 * A removal goes first because the commands that it must kill may occupy every thread, with more
 * queued.
 */
static void put_first(struct rpc_workers *workers, struct call *removal)
{
	const json_t *sandbox = json_object_get(removal->arguments, "sandbox");

	removal->next = workers->waiting;
	workers->waiting = removal;
	for (const struct call *call = workers->running; call; call = call->next)
		if (call->cancel &&
		    json_equal(sandbox, json_object_get(call->arguments, "sandbox")))
			vitro_cancel_fire(call->cancel);
}

static int enqueue(struct rpc_workers *workers, const struct call *call, struct vitro_error *err)
{
	if (workers->open_calls == MAX_OPEN_CALLS ||
	    workers->open_bytes + call->memory_size > MAX_OPEN_BYTES)
		return with_hint(
			error_set(
				err, VITRO_E_TOO_LARGE,
				"too many calls are waiting: the limit is %d calls and %d MiB in total",
				MAX_OPEN_CALLS, MAX_OPEN_BYTES / MIB),
			err, "try again when some have been answered");
	if (workers->open_calls >= workers->thread_count &&
	    workers->thread_count < MAX_RUNNING_CALLS) {
		errno = pthread_create(&workers->threads[workers->thread_count], NULL,
				       worker_thread, workers);
		if (errno == 0)
			workers->thread_count++;
		else if (workers->thread_count == 0)
			return error_from_errno(err, "cannot start a thread");
	}

	struct call *copy = malloc(sizeof(*copy));

	if (!copy)
		return error_no_memory(err);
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

int rpc_workers_submit(struct rpc_workers *workers, const struct call *call,
		       struct vitro_error *err)
{
	pthread_mutex_lock(&workers->lock);

	int code = enqueue(workers, call, err);

	pthread_mutex_unlock(&workers->lock);
	pthread_cond_signal(&workers->has_work);
	return code;
}

/* A NULL id cancels every call. */
static void cancel_among(struct call *calls, const json_t *id)
{
	for (struct call *call = calls; call; call = call->next) {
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
	struct timespec deadline;

	clock_gettime(CLOCK_MONOTONIC, &deadline);
	deadline.tv_sec += grace_seconds;
	pthread_mutex_lock(&workers->lock);
	workers->is_shutting_down = true;
	pthread_cond_broadcast(&workers->has_work);
	while (workers->open_calls > 0)
		if (pthread_cond_clockwait(&workers->has_finished, &workers->lock, CLOCK_MONOTONIC,
					   &deadline) != 0)
			break;
	pthread_mutex_unlock(&workers->lock);
	rpc_workers_cancel(workers, NULL);
}

void rpc_workers_join(struct rpc_workers *workers)
{
	for (size_t i = 0; i < workers->thread_count; i++)
		pthread_join(workers->threads[i], NULL);
}
