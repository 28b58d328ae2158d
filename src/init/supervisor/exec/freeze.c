#include "init/supervisor/exec/freeze.h"

#include <signal.h>
#include <string.h>

#include "base/clock.h"
#include "fs/directory_stream.h"
#include "init/supervisor/exec/command.h"
#include "init/supervisor/exec/seize.h"
#include "init/supervisor/processes.h"
#include "init/supervisor/state.h"
#include "proto/files.h"
#include "proto/request.h"

/* After this long, stopping every process matters more than hiding that from its parent. */
#define STOP_WAIT (2 * SECOND)

struct freeze_request {
	LIST_ENTRY(freeze_request) link;
	int request_fd;
	struct inbox inbox;
	bool is_answered;
	uint64_t deadline;
};

/* This is a process, or a process group, that gets SIGCONT at the thaw. */
struct frozen_process {
	pid_t pid;
	/* The freeze sent it one SIGSTOP, so one that is pending afterwards is the workload's. */
	bool was_stopped_once;
};

struct seized_thread {
	pid_t tid;
	bool is_child; /* The supervisor is its parent as well as its tracer. */
};

/* The values rise, so the state of the workload is the highest state of any of its threads. */
enum motion { STOPPED, STOPPING, RUNNING };

bool freeze_is_on(const struct supervisor *sup)
{
	return sup->freeze.is_held || sup->freeze.is_paused || !LIST_EMPTY(&sup->freeze.requests);
}

static struct frozen_process *find_frozen(const struct freeze *freeze, pid_t pid)
{
	for (size_t i = 0; i < freeze->frozen_count; i++)
		if (freeze->frozen[i].pid == pid)
			return &freeze->frozen[i];
	return NULL;
}

static bool freeze_has(const struct supervisor *sup, pid_t pid)
{
	return find_frozen(&sup->freeze, pid) != NULL;
}

static struct seized_thread *find_seized(const struct freeze *freeze, pid_t tid)
{
	for (size_t i = 0; i < freeze->seized_count; i++)
		if (freeze->seized[i].tid == tid)
			return &freeze->seized[i];
	return NULL;
}

static int add_seized(struct supervisor *sup, pid_t tid, const struct process *process)
{
	struct freeze *freeze = &sup->freeze;
	struct seized_thread *seized = find_seized(freeze, tid);

	if (!seized && !(seized = ARRAY_ADD(freeze->seized, freeze->seized_count)))
		return -1;
	*seized = (struct seized_thread){ tid, tid == process->pid && process->parent == sup->pid };
	return 0;
}

static void remove_seized(struct freeze *freeze, struct seized_thread *seized)
{
	*seized = freeze->seized[--freeze->seized_count];
}

/*
 * A process is listed before it is stopped, so that the thaw cannot miss it. A process group is
 * only listed, because its members are stopped one by one.
 */
static int stop(struct freeze *freeze, pid_t pid, bool is_running)
{
	struct frozen_process *frozen = find_frozen(freeze, pid);
	const bool is_first = !frozen;

	if (is_first && !(frozen = ARRAY_ADD(freeze->frozen, freeze->frozen_count)))
		return -1;
	*frozen = (struct frozen_process){ pid, is_first && is_running };
	return kill(pid, pid < 0 ? 0 : SIGSTOP);
}

/*
 * A new child holds other requests' pipes, and would keep them from ending if it were stopped with
 * them. It closes them before it first sleeps or stops.
 */
static void wait_until_idle(pid_t child)
{
	const uint64_t deadline = clock_now() + STOP_WAIT;
	char state;

	while (((state = process_state(child)) == 'R' || state == 'D') && clock_now() < deadline)
		clock_sleep(MILLISECOND);
}

int continue_after_freeze(struct supervisor *sup, pid_t pid)
{
	if (!freeze_is_on(sup))
		return kill(pid, SIGCONT);
	if (pid > 0)
		wait_until_idle(pid);
	return stop(&sup->freeze, pid, false);
}

static void thaw(struct freeze *freeze)
{
	/* Children are continued before their parents, so that no wait() finds one stopped. */
	while (freeze->frozen_count > 0) {
		const struct frozen_process *frozen = &freeze->frozen[--freeze->frozen_count];

		if (!frozen->was_stopped_once || process_state(frozen->pid) != 'T' ||
		    !process_has_pending_stop(frozen->pid))
			kill(frozen->pid, SIGCONT);
	}
	free(take_pointer(&freeze->frozen));
	/* A thread that is still in the kernel stays listed until it stops or exits. */
	for (size_t i = freeze->seized_count; i-- > 0;) {
		struct seized_thread *seized = &freeze->seized[i];
		struct thread_status thread;

		if (thread_release(seized->tid) == 0 || !thread_read_status(seized->tid, &thread) ||
		    thread.tracer != getpid())
			remove_seized(freeze, seized);
	}
	freeze->is_complete = false;
}

bool freeze_has_seized(const struct supervisor *sup, pid_t tid)
{
	return find_seized(&sup->freeze, tid) != NULL;
}

bool freeze_claim_stop(struct supervisor *sup, pid_t pid)
{
	struct seized_thread *seized = find_seized(&sup->freeze, pid);

	if (freeze_is_on(sup))
		return seized || freeze_has(sup, pid);
	if (thread_release(pid) < 0)
		return false;
	if (seized)
		remove_seized(&sup->freeze, seized);
	return true;
}

int freeze_add_writer(struct supervisor *sup, pid_t pid)
{
	pid_t *slot = ARRAY_ADD(sup->freeze.writers, sup->freeze.writer_count);

	if (!slot)
		return -1;
	*slot = pid;
	return freeze_is_on(sup) ? continue_after_freeze(sup, pid) : 0;
}

static pid_t *find_pid(pid_t *pids, size_t count, pid_t pid)
{
	for (size_t i = 0; i < count; i++)
		if (pids[i] == pid)
			return &pids[i];
	return NULL;
}

void freeze_reaped(struct supervisor *sup, pid_t pid, struct rusage *usage)
{
	struct freeze *freeze = &sup->freeze;
	pid_t *slot = find_pid(freeze->writers, freeze->writer_count, pid);
	struct seized_thread *seized = find_seized(freeze, pid);

	if (slot)
		*slot = freeze->writers[--freeze->writer_count];
	if (seized && !seized->is_child)
		*usage = (struct rusage){ 0 };
	if (seized)
		remove_seized(freeze, seized);
}

/* The tag does not cover workers, or a command that has only just started. */
static bool must_stop(const struct supervisor *sup, pid_t pid)
{
	const struct command *command;

	LIST_FOREACH (command, &sup->commands, link)
		if (command->phase == COMMAND_RUNNING && command->child.pid == pid)
			return true;
	return find_pid(sup->freeze.writers, sup->freeze.writer_count, pid) ||
	       process_tag(pid) < first_tag();
}

static bool has_stopped_child(const struct supervisor *sup, pid_t pid)
{
	AUTO_PROCESS_SCAN struct process_scan scan = process_scan_begin(sup);
	struct process process;

	while (process_scan_next(&scan, &process))
		if (process.parent == pid && strchr("Tt", process.state))
			return true;
	return false;
}

/*
 * The caller of vfork() sleeps in the kernel, and cannot stop, for as long as its child is stopped.
 */
static bool waits_in_vfork(const struct supervisor *sup, const struct thread_status *thread,
			   bool may_wait)
{
	const int is_in_clone = thread->state == 'D' ? thread_is_in_clone(thread) : 0;

	return (is_in_clone < 0 ? !may_wait : is_in_clone) && has_stopped_child(sup, thread->tgid);
}

/*
 * Returns false if ptrace is not permitted. The first refusal may come from a race with execve().
 */
static bool seize(struct supervisor *sup, const struct process *process,
		  struct thread_status thread)
{
	/* A thread that calls execve() takes the id of its process, so both ids are listed. */
	if (add_seized(sup, process->pid, process) < 0 || add_seized(sup, thread.tid, process) < 0)
		return false;
	for (int tries = 0; tries < 2; tries++)
		if (thread_seize(&thread) == 0 || errno == EINTR ||
		    !thread_read_status(thread.tid, &thread) || strchr("ZX", thread.state) ||
		    thread.tracer > 0)
			return true;
	return false;
}

static void stop_thread(struct supervisor *sup, const struct process *process,
			const struct thread_status *thread, bool may_wait)
{
	if (thread->tracer > 0) {
		/* A debugger in the workload is stopped first, and so cannot resume its tracee. */
		const bool is_trapped = strchr("Tt", process_state(thread->tracer)) &&
					thread_trap_to_tracer(thread) == 0;

		if (is_trapped || may_wait)
			return;
	} else if (seize(sup, process, *thread)) {
		return;
	}
	if (!may_wait || (!freeze_has(sup, process->pid) && !parent_is_awake(sup, process)))
		stop(&sup->freeze, process->pid, true);
}

static enum motion poll_thread(struct supervisor *sup, const struct process *process, pid_t tid,
			       bool may_wait)
{
	struct thread_status thread;
	bool is_stopping;

	if (!thread_read_status(tid, &thread))
		return STOPPING;
	if (strchr("TtZX", thread.state) || deferred_has_thread(&sup->deferred, tid))
		return STOPPED;
	if (thread.tracer == sup->pid)
		tracer_interrupt(sup, tid);
	is_stopping = thread.tracer == sup->pid || !process_is_alive(process->pid) ||
		      process_has_pending_stop(process->pid) || process->state == 'T' ||
		      (thread.state == 'D' && freeze_has(sup, process->pid));
	if (!is_stopping)
		stop_thread(sup, process, &thread, may_wait);
	if (waits_in_vfork(sup, &thread, may_wait))
		return STOPPED;
	return is_stopping ? STOPPING : RUNNING;
}

static enum motion stop_process(struct supervisor *sup, const struct process *process,
				bool may_wait)
{
	AUTO_DIR DIR *threads = NULL;
	const struct dirent *entry;
	enum motion most = STOPPED;

	if (!must_stop(sup, process->pid))
		return STOPPED;
	if (!(threads = open_threads(process->pid)))
		return STOPPING;
	while ((entry = readdir(threads))) {
		const pid_t tid = (pid_t)strtol(entry->d_name, NULL, 10);
		const enum motion motion =
			tid > 0 ? poll_thread(sup, process, tid, may_wait) : STOPPED;

		if (motion > most)
			most = motion;
	}
	return most;
}

static enum motion look(struct supervisor *sup)
{
	const bool may_wait = clock_now() - sup->freeze.began < STOP_WAIT;
	AUTO_PROCESS_SCAN struct process_scan scan = process_scan_begin(sup);
	enum motion most = STOPPED;
	struct process process;

	while (process_scan_next(&scan, &process)) {
		const enum motion motion = stop_process(sup, &process, may_wait);

		if (motion > most)
			most = motion;
	}
	return most == STOPPED && scan.missed_one ? STOPPING : most;
}

static void begin(struct supervisor *sup)
{
	if (!freeze_is_on(sup))
		sup->freeze.began = clock_now();
	sup->freeze.next_poll = 0;
}

void freeze_hold(struct supervisor *sup)
{
	begin(sup);
	sup->freeze.is_held = true;
}

void freeze_release(struct supervisor *sup)
{
	sup->freeze.is_held = sup->freeze.is_complete = false;
	if (!freeze_is_on(sup))
		thaw(&sup->freeze);
}

void freeze_set_paused(struct supervisor *sup, bool is_paused)
{
	if (sup->freeze.is_paused == is_paused)
		return;
	if (is_paused)
		begin(sup);
	sup->freeze.is_paused = is_paused;
	if (!freeze_is_on(sup))
		thaw(&sup->freeze);
}

int freeze_start(struct supervisor *sup, struct incoming_request *call, const struct frame *frame,
		 struct vitro_error *err)
{
	struct freeze_request *request = calloc(1, sizeof(*request));
	struct freeze *freeze = &sup->freeze;

	(void)frame;
	if (!request)
		return error_no_memory(err);
	begin(sup);
	request->request_fd = take_fd(&call->request_fd);
	request->deadline = clock_after_ms(FREEZE_STOP_TIMEOUT_MS);
	LIST_INSERT_HEAD(&freeze->requests, request, link);
	return 0;
}

/* The answer comes after the thaw, so that the client finds the workload running. */
static void end_request(struct supervisor *sup, struct freeze_request *request, int status,
			const struct vitro_error *err)
{
	LIST_REMOVE(request, link);
	if (!freeze_is_on(sup))
		thaw(&sup->freeze);
	answer_send(request->request_fd, status, NULL, NULL, err);
	close_fd(&request->request_fd);
	inbox_release(&request->inbox);
	free(request);
}

void freeze_cancel(struct supervisor *sup)
{
	struct vitro_error err;
	const int status = error_set(&err, VITRO_E_NOT_RUNNING,
				     "the sandbox was stopped while its files were read");

	freeze_set_paused(sup, false);
	for (struct freeze_request *request = LIST_FIRST(&sup->freeze.requests), *next; request;
	     request = next) {
		next = LIST_NEXT(request, link);
		end_request(sup, request, status, &err);
	}
}

static int cannot_freeze(const char *why, struct vitro_error *err)
{
	return with_hint(error_set(err, VITRO_E_IO, "cannot freeze the sandbox: %s", why), err,
			 "end that process or stop the sandbox, and try again");
}

/* Returns 1 when the client has finished. */
static int listen_to(struct supervisor *sup, struct freeze_request *request,
		     struct vitro_error *err)
{
	const ssize_t got = inbox_fill(&request->inbox, request->request_fd);
	struct frame frame;
	int found;

	if (got <= 0)
		return got == 0 || errno != EAGAIN;
	request->deadline = clock_after_ms(FREEZE_SILENCE_MS);
	while ((found = inbox_next(&request->inbox, &frame)) > 0)
		if (frame.type == FRAME_THAW)
			return look(sup) == RUNNING
				       ? cannot_freeze("a process has continued by itself", err)
				       : 1;
	return found < 0;
}

/* Returns 1 when the client has finished. */
static int serve(struct supervisor *sup, struct freeze_request *request, const struct loop *loop,
		 struct vitro_error *err)
{
	if (!request->is_answered && sup->freeze.is_complete &&
	    STAILQ_EMPTY(&sup->deferred.queue)) {
		answer_send(request->request_fd, 0, NULL, NULL, err);
		request->is_answered = true;
		request->deadline = clock_after_ms(FREEZE_SILENCE_MS);
	}
	if (loop_events(loop, request->request_fd))
		return listen_to(sup, request, err);
	if (clock_now() < request->deadline)
		return 0;
	if (!request->is_answered)
		return cannot_freeze("a process does not stop", err);
	return error_set(err, VITRO_E_TRANSPORT,
			 "the sandbox was thawed, since no file was read for %d minutes",
			 FREEZE_SILENCE_MS / 60000);
}

void freeze_watch(const struct supervisor *sup, struct loop *loop)
{
	const struct freeze_request *request;

	LIST_FOREACH (request, &sup->freeze.requests, link) {
		loop_watch(loop, request->request_fd, POLLIN);
		loop_wake_at(loop, request->deadline);
	}
	if (freeze_is_on(sup) && !sup->freeze.is_complete)
		loop_wake_at(loop, sup->freeze.next_poll);
}

void freeze_step(struct supervisor *sup, const struct loop *loop)
{
	struct freeze *freeze = &sup->freeze;
	const uint64_t now = clock_now();

	if (freeze_is_on(sup) && !freeze->is_complete && now >= freeze->next_poll) {
		/* One scan can miss the child of a process that forks and then stops. */
		freeze->is_complete = look(sup) == STOPPED;
		freeze->is_complete = freeze->is_complete && look(sup) == STOPPED;
		freeze->next_poll = clock_now() + MILLISECOND + (now - freeze->began) / 20;
	}
	for (struct freeze_request *request = LIST_FIRST(&freeze->requests), *next; request;
	     request = next) {
		struct vitro_error err;
		const int status = serve(sup, request, loop, &err);

		next = LIST_NEXT(request, link);
		if (status != 0)
			end_request(sup, request, status, &err);
	}
}
