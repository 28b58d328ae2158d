#include "init/supervisor/observe/observer.h"

#include <string.h>

#include "base/clock.h"
#include "init/supervisor/exec/command.h"
#include "init/supervisor/observe/state.h"
#include "init/supervisor/state.h"

/* Time for `program &`, as a script's last line, to reach its exec. */
#define DRAIN_TIME (100 * MILLISECOND)
#define RECHECK (10 * MILLISECOND)

static void report_unobservable(struct observer *observer, const char *reason, int cause)
{
	static const enum topic by_calls[] = { TOPIC_COMMANDS,	TOPIC_MISSING, TOPIC_CONTACTS,
					       TOPIC_LISTENERS, TOPIC_ESCAPES, TOPIC_PATHS,
					       TOPIC_WRITES };

	for (size_t i = 0; i < ARRAY_SIZE(by_calls); i++)
		event_queue_gap(&observer->queue, by_calls[i], EVENT_TOTAL,
				cause ? "%s (%s)" : "%s", reason, strerror(cause));
}

struct observer *observer_create(const struct supervisor *sup, struct spawn *spawn,
				 struct shared_page *shared_page)
{
	struct observer *observer = calloc(1, sizeof(*observer));

	if (!observer)
		return NULL;
	observer->queue.began = clock_now();
	observer->shared_page = shared_page;
	observer->decoys.events = -1;
	observer->argv = spawn->argv;
	observer->decoys.paths = spawn->decoys;
	spawn->argv = spawn->decoys = (struct strlist){ 0 };
	observer->sockets.sup = sup;
	observer->sockets.has_no_route = sup->settings->network <= NETWORK_ALLOW_LIST;
	if (sup->options.is_confining)
		shared_page->observe = spawn->observe;
	else
		report_unobservable(
			observer,
			"system calls are watched only in an isolated sandbox that vitro made", 0);
	decoys_open(observer, sup);
	return observer;
}

void observer_free(struct observer *observer)
{
	if (!observer)
		return;
	buffer_release(&observer->queue.outbox);
	strlist_release(&observer->argv);
	sockets_release(&observer->sockets);
	decoys_release(&observer->decoys);
	free(observer);
}

static bool is_write(enum call_kind kind)
{
	return kind == CALL_CHMOD || kind == CALL_RENAME || kind > CALL_CREATE;
}

static void observe_file_call(struct observer *observer, struct task *task,
			      const struct watched_call *call)
{
	const bool lists_paths = observer->shared_page->observe == OBSERVE_PATHS;

	if (lists_paths)
		observe_path(observer, task, call);
	if (call->kind != CALL_STAT && (!lists_paths || observer->decoys.count > 0))
		observe_open(observer, task, call);
}

static enum topic topic_of(const struct observer *observer, enum call_kind kind)
{
	if (kind == CALL_EXEC)
		return TOPIC_COMMANDS;
	if (kind == CALL_BIND || kind == CALL_LISTEN)
		return TOPIC_LISTENERS;
	if (kind < CALL_STAT && !is_write(kind))
		return TOPIC_CONTACTS;
	return observer->shared_page->observe == OBSERVE_CHANGES ? TOPIC_WRITES : TOPIC_PATHS;
}

bool observer_is_full(const struct observer *observer)
{
	return observer && event_queue_is_full(&observer->queue);
}

bool observer_see_call(const struct command *command, struct task *task,
		       const struct watched_call *call)
{
	struct observer *observer = command->observer;
	bool is_faked = false;

	if (!observer || observer->queue.is_closed)
		return false;
	observer->has_begun = observer->has_begun || child_has_execed(&command->child);
	/* A program may connect to the port that it was just given, and then close it. */
	if (call->kind == CALL_CONNECT)
		sockets_find_ports(observer, false);
	unread_exec_follow(observer);
	if (call->kind == CALL_EXEC)
		observe_exec(observer, task, call);
	else if (!observer->has_begun && call->kind == CALL_ESCAPE)
		observer->tested_escapes |= UINT64_C(1) << (call - watched_call_at(0));
	else if (!observer->has_begun)
		return false;
	else if (call->kind == CALL_ESCAPE)
		observe_escape(observer, task, call);
	else if (is_write(call->kind))
		observe_write(observer, task, call);
	else if (call->kind >= CALL_STAT)
		observe_file_call(observer, task, call);
	else
		is_faked = observe_socket_call(observer, task, call->kind);
	observer->unreadable[topic_of(observer, call->kind)] += task->was_unreadable;
	return is_faked;
}

void observer_watch(const struct command *command, struct loop *loop)
{
	const struct observer *observer = command->observer;

	if (!observer)
		return;
	event_queue_watch(&observer->queue, command->request_fd, loop);
	if (observer_is_full(observer) || observer->queue.is_closed)
		return;
	loop_watch(loop, observer->decoys.events, POLLIN);
	loop_wake_at(loop, observer->next_sample);
	if (sockets_await_a_port(&observer->sockets) || observer->unread_exec.pid)
		loop_wake_at(loop, observer->next_recheck);
}

static void poll_sources(struct observer *observer, const struct supervisor *sup,
			 const struct child *child, const struct loop *loop)
{
	const uint64_t now = clock_now();

	if (loop_events(loop, observer->decoys.events))
		decoys_check(observer);
	if (now >= observer->next_sample)
		sampler_take_sample(observer, sup, child);
	if (now >= observer->next_recheck) {
		sockets_find_ports(observer, false);
		unread_exec_follow(observer);
		observer->next_recheck = clock_now() + RECHECK;
	}
}

void observer_step(const struct supervisor *sup, const struct command *command,
		   const struct loop *loop)
{
	struct observer *observer = command->observer;

	if (!observer)
		return;
	if (!observer->queue.is_closed && !event_queue_is_full(&observer->queue))
		poll_sources(observer, sup, &command->child, loop);
	event_queue_send(&observer->queue, command->request_fd);
}

void observer_before_kill(const struct supervisor *sup, const struct command *command)
{
	struct observer *observer = command->observer;

	if (!observer || observer->has_listed_leftovers)
		return;
	observer->has_listed_leftovers = true;
	sockets_find_ports(observer, true);
	find_leftovers(sup, &command->child, &observer->queue);
}

bool observer_is_draining(const struct supervisor *sup, const struct command *command)
{
	struct observer *observer = command->observer;

	if (!observer || observer->has_listed_leftovers)
		return false;
	if (!observer->drained_at)
		observer->drained_at = clock_now() + DRAIN_TIME;
	if (!find_leftovers(sup, &command->child, NULL))
		observer->has_listed_leftovers = true;
	else if (clock_now() >= observer->drained_at)
		observer_before_kill(sup, command);
	return !observer->has_listed_leftovers;
}

static void report_hidden_escapes(struct observer *observer)
{
	AUTO_BUFFER struct buffer names = { 0 };

	for (size_t i = 0; watched_call_at(i)->kind == CALL_ESCAPE; i++)
		if (!(observer->tested_escapes & (UINT64_C(1) << i)) &&
		    buffer_printf(&names, "%s%s%s", names.size ? ", " : "",
				  watched_call_at(i)->name,
				  watched_call_at(i)->test == IF_EQUAL ? " (vsock)" : "") < 0)
			observer->queue.has_lost_one = true;
	if (names.size > 0)
		event_queue_gap(
			&observer->queue, TOPIC_ESCAPES, observer->tested_escapes ? 0 : EVENT_TOTAL,
			"the engine's own filter refuses these calls before vitro sees them: %s",
			names.data);
}

static void report_gaps(struct observer *observer)
{
	if (observer->shared_page->listener_errno)
		report_unobservable(
			observer,
			"this kernel or runtime gives no seccomp listener: gVisor has none, "
			"nor has Linux before 5.7, nor a process that is watched already",
			observer->shared_page->listener_errno);
	if (observer->shared_page->has_listener)
		report_hidden_escapes(observer);
	for (enum topic i = 0; i < TOPIC_COUNT; i++)
		if (observer->unreadable[i] > 0)
			event_queue_gap(
				&observer->queue, i, 0,
				"the arguments of %llu calls could not be read: their process was "
				"not dumpable, as after a change of user",
				(unsigned long long)observer->unreadable[i]);
	if (observer->decoys.has_overflowed)
		event_queue_gap(&observer->queue, TOPIC_DECOYS, 0,
				"watched files were read faster than inotify could report it");
	if (observer->sockets.awaiting_query)
		event_queue_gap(&observer->queue, TOPIC_CONTACTS, 0,
				"a program contacted a name server, but its query was not seen: "
				"queries sent by write(), such as Go's, cannot be observed");
}

bool observer_finish(const struct supervisor *sup, const struct command *command)
{
	struct observer *observer = command->observer;

	if (!observer)
		return true;
	if (!observer->queue.is_closed) {
		decoys_check(observer);
		sockets_find_ports(observer, true);
		sampler_take_sample(observer, sup, &command->child);
		report_gaps(observer);
		observer->queue.is_closed = true;
	}
	event_queue_send(&observer->queue, command->request_fd);
	/* A caller that has closed only its side waits for something to read, and no more. */
	if (command->caller_has_gone)
		buffer_release(&observer->queue.outbox);
	return command->caller_has_gone ||
	       event_queue_is_delivered(&observer->queue, command->request_fd);
}

bool observer_is_complete(const struct observer *observer)
{
	return observer && !observer->queue.has_lost_one;
}
