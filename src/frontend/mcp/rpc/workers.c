#include "frontend/mcp/rpc/workers.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <time.h>

#include "frontend/failure.h"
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
static struct call *take_next(struct crew *crew)
{
	pthread_mutex_lock(&crew->lock);
	while (!crew->waiting && !crew->is_dismissed)
		pthread_cond_wait(&crew->has_work, &crew->lock);

	struct call *call = crew->waiting;

	if (call) {
		crew->waiting = call->next;
		call->next = crew->running;
		crew->running = call;
		call->cancel = vitro_cancel_new();
	}
	pthread_mutex_unlock(&crew->lock);
	return call;
}

static void *worker_thread(void *context)
{
	struct crew *crew = context;
	struct call *call;

	while ((call = take_next(crew))) {
		run_call(call);
		pthread_mutex_lock(&crew->lock);
		*link_to(&crew->running, call) = call->next;
		crew->open_calls--;
		crew->open_bytes -= call->weight;
		pthread_cond_signal(&crew->has_finished);
		pthread_mutex_unlock(&crew->lock);
		free_call(call);
	}
	return NULL;
}

/*
 * A removal goes first because the commands that it must kill may occupy every thread, with more
 * queued.
 */
static void put_first(struct crew *crew, struct call *removal)
{
	const json_t *sandbox = json_object_get(removal->arguments, "sandbox");

	removal->next = crew->waiting;
	crew->waiting = removal;
	for (const struct call *call = crew->running; call; call = call->next)
		if (call->cancel &&
		    json_equal(sandbox, json_object_get(call->arguments, "sandbox")))
			vitro_cancel_fire(call->cancel);
}

static int enqueue(struct crew *crew, const struct call *call, struct vitro_error *err)
{
	if (crew->open_calls == MOST_OPEN_CALLS ||
	    crew->open_bytes + call->weight > MOST_OPEN_BYTES)
		return fail(err, VITRO_E_TOO_LARGE, "try again when some have been answered",
			    "too many calls are waiting: the limit is %d calls and %d MiB in total",
			    MOST_OPEN_CALLS, MOST_OPEN_BYTES / MIB);
	if (crew->open_calls >= crew->thread_count && crew->thread_count < MOST_RUNNING_CALLS) {
		errno = pthread_create(&crew->threads[crew->thread_count], NULL, worker_thread, crew);
		if (errno == 0)
			crew->thread_count++;
		else if (crew->thread_count == 0)
			return fail(err, VITRO_E_IO, NULL, "cannot start a thread: %m");
	}

	struct call *copy = malloc(sizeof(*copy));

	if (!copy)
		return fail_memory(err);
	*copy = *call;
	copy->reply = reply_keep(&call->reply);
	json_incref(copy->arguments);
	if (copy->tool->ends_sandbox)
		put_first(crew, copy);
	else
		*link_to(&crew->waiting, NULL) = copy;
	crew->open_calls++;
	crew->open_bytes += call->weight;
	return 0;
}

int crew_submit(struct crew *crew, const struct call *call, struct vitro_error *err)
{
	pthread_mutex_lock(&crew->lock);

	int code = enqueue(crew, call, err);

	pthread_mutex_unlock(&crew->lock);
	pthread_cond_signal(&crew->has_work);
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

void crew_cancel(struct crew *crew, const json_t *id)
{
	pthread_mutex_lock(&crew->lock);
	cancel_among(crew->waiting, id);
	cancel_among(crew->running, id);
	pthread_mutex_unlock(&crew->lock);
}

void crew_dismiss(struct crew *crew, unsigned grace_seconds)
{
	struct timespec deadline;

	clock_gettime(CLOCK_MONOTONIC, &deadline);
	deadline.tv_sec += grace_seconds;
	pthread_mutex_lock(&crew->lock);
	crew->is_dismissed = true;
	pthread_cond_broadcast(&crew->has_work);
	while (crew->open_calls > 0)
		if (pthread_cond_clockwait(&crew->has_finished, &crew->lock, CLOCK_MONOTONIC,
					   &deadline) != 0)
			break;
	pthread_mutex_unlock(&crew->lock);
	crew_cancel(crew, NULL);
}

void crew_join(struct crew *crew)
{
	for (size_t i = 0; i < crew->thread_count; i++)
		pthread_join(crew->threads[i], NULL);
}
