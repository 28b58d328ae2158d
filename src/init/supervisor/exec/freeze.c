#include "init/supervisor/exec/freeze.h"

#include <signal.h>

#include "base/clock.h"
#include "init/supervisor/exec/command.h"
#include "init/supervisor/processes.h"
#include "init/supervisor/state.h"
#include "proto/files.h"
#include "proto/request.h"

/* After this long, stopping every process matters more than hiding that from its parent. */
#define PATIENCE (2 * SECOND)

struct freeze_request {
	LIST_ENTRY(freeze_request) link;
	int request_fd;
	struct inbox inbox;
	bool is_answered;
	uint64_t deadline;
};

struct frozen_process {
	pid_t pid;
	/* The freeze sent it one SIGSTOP, so one that is pending afterwards is the workload's. */
	bool was_stopped_once;
};

/* In rising order, so that the workload is as far along as its slowest process. */
enum motion { STOPPED, STOPPING, RUNNING };

bool freeze_is_on(const struct supervisor *sup)
{
	return !LIST_EMPTY(&sup->freeze.requests);
}

static struct frozen_process *find_frozen(const struct freeze *freeze, pid_t pid)
{
	for (size_t i = 0; i < freeze->frozen_count; i++)
		if (freeze->frozen[i].pid == pid)
			return &freeze->frozen[i];
	return NULL;
}

bool freeze_has(const struct supervisor *sup, pid_t pid)
{
	return find_frozen(&sup->freeze, pid) != NULL;
}

/* A process is on the list before it is stopped, so that none is left out of the thaw. */
static int stop(struct freeze *freeze, pid_t pid, bool is_running)
{
	struct frozen_process *frozen = find_frozen(freeze, pid);
	const bool is_first = !frozen;

	if (is_first && !(frozen = ARRAY_ADD(freeze->frozen, freeze->frozen_count)))
		return -1;
	*frozen = (struct frozen_process){ pid, is_first && is_running };
	return kill(pid, SIGSTOP);
}

int continue_after_freeze(struct supervisor *sup, pid_t pid)
{
	return freeze_is_on(sup) ? stop(&sup->freeze, pid, false) : kill(pid, SIGCONT);
}

/* Children go first, so that no parent's wait() finds one stopped. */
static void thaw(struct freeze *freeze)
{
	while (freeze->frozen_count > 0) {
		const struct frozen_process *frozen = &freeze->frozen[--freeze->frozen_count];

		if (!frozen->was_stopped_once || process_state(frozen->pid) != 'T' ||
		    !process_has_pending_stop(frozen->pid))
			kill(frozen->pid, SIGCONT);
	}
	free(take_pointer(&freeze->frozen));
	freeze->is_complete = false;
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

void freeze_reaped(struct supervisor *sup, pid_t pid)
{
	struct freeze *freeze = &sup->freeze;
	pid_t *slot = find_pid(freeze->writers, freeze->writer_count, pid);

	if (slot)
		*slot = freeze->writers[--freeze->writer_count];
}

/* Workers have no tag. Nor has a command in its first moments. */
static bool must_stop(const struct supervisor *sup, pid_t pid)
{
	const struct command *command;

	LIST_FOREACH (command, &sup->commands, link)
		if (command->phase == COMMAND_RUNNING && command->child.pid == pid)
			return true;
	return find_pid(sup->freeze.writers, sup->freeze.writer_count, pid) ||
	       process_tag(pid) < first_tag();
}

/* The parent of a vfork() sleeps in the kernel for as long as its child is stopped. */
static bool has_stopped_child(const struct supervisor *sup, pid_t pid)
{
	AUTO_PROCESS_SCAN struct process_scan scan = process_scan_begin(sup);
	struct process process;

	while (process_scan_next(&scan, &process))
		if (process.parent == pid && process.state == 'T')
			return true;
	return false;
}

static enum motion look_at(struct supervisor *sup, const struct process *process, bool is_patient)
{
	const char state = process_busiest_state(process);

	if (state == 'T' || !must_stop(sup, process->pid))
		return STOPPED;
	if (!process_is_alive(process->pid))
		return STOPPING;
	if (process_has_pending_stop(process->pid) || process->state == 'T' ||
	    (state == 'D' && freeze_has(sup, process->pid)))
		return state == 'D' && !is_patient && has_stopped_child(sup, process->pid)
			       ? STOPPED
			       : STOPPING;
	if (!is_patient || (!freeze_has(sup, process->pid) && !parent_is_awake(sup, process)))
		stop(&sup->freeze, process->pid, true);
	return RUNNING;
}

static enum motion look(struct supervisor *sup)
{
	const bool is_patient = clock_now() - sup->freeze.began < PATIENCE;
	AUTO_PROCESS_SCAN struct process_scan scan = process_scan_begin(sup);
	enum motion most = STOPPED;
	struct process process;

	while (process_scan_next(&scan, &process)) {
		const enum motion motion = look_at(sup, &process, is_patient);

		if (motion > most)
			most = motion;
	}
	return most == STOPPED && scan.missed_one ? STOPPING : most;
}

int freeze_start(struct supervisor *sup, struct call *call, const struct frame *frame,
		 struct vitro_error *err)
{
	struct freeze_request *request = calloc(1, sizeof(*request));
	struct freeze *freeze = &sup->freeze;

	(void)frame;
	if (!request)
		return error_no_memory(err);
	if (!freeze_is_on(sup))
		freeze->began = clock_now();
	freeze->next_poll = 0;
	request->request_fd = take_fd(&call->request_fd);
	request->deadline = clock_after_ms(FREEZE_SETTLE_MS);
	LIST_INSERT_HEAD(&freeze->requests, request, link);
	return 0;
}

/* The answer comes after the thaw, so that the asker finds the workload running. */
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

/* Returns 1 when the asker is done. */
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

/* Returns 1 when the asker is done. */
static int serve(struct supervisor *sup, struct freeze_request *request, const struct loop *loop,
		 struct vitro_error *err)
{
	if (!request->is_answered && sup->freeze.is_complete) {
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
		if (!request->is_answered)
			loop_wake_at(loop, sup->freeze.next_poll);
	}
}

void freeze_step(struct supervisor *sup, const struct loop *loop)
{
	struct freeze *freeze = &sup->freeze;
	const uint64_t now = clock_now();

	if (freeze_is_on(sup) && !freeze->is_complete && now >= freeze->next_poll) {
		/* A process can fork behind the first look, and have stopped when that reaches it.
		 */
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
