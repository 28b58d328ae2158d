#include "init/supervisor/exec/command.h"

#include <signal.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/cpu.h"
#include "base/descriptor.h"
#include "init/supervisor/exec/outcome.h"
#include "init/supervisor/exec/user_directories.h"
#include "init/supervisor/loopback.h"
#include "init/supervisor/notify/mount_origin.h"
#include "init/supervisor/observe/observer.h"
#include "init/supervisor/processes.h"
#include "init/supervisor/serve_status.h"
#include "init/supervisor/state.h"
#include "init/supervisor/worker.h"
#include "proto/request.h"

#define RECHECK (5 * MILLISECOND)
/* A process can be stuck in the kernel. The result does not wait for it longer than this. */
#define KILL_TIMEOUT (4 * SECOND)
/* A program that ends this soon after its caller's signal ended because of it. */
#define SIGNAL_WINDOW (2 * SECOND)
#define PROXY_RECORD_TIMEOUT (3 * SECOND)

static bool signal_tree(const struct supervisor *sup, struct command *command, int number)
{
	if (!sup->settings->persistent)
		return signal_everything(sup, number);
	/* The program may not have reached its cgroup, or set its tag, yet. */
	if (command->phase == COMMAND_RUNNING && number == SIGKILL)
		kill(command->child.pid, number);
	if (command->child.cgroup.name[0])
		return command_cgroup_signal(&command->child.cgroup, number);
	return signal_tagged(sup, command->child.tag, number);
}

static void schedule_kill(struct supervisor *sup, struct command *command,
			  enum kill_reason kill_reason, uint64_t grace_ms)
{
	uint64_t kill_at = clock_after_ms(grace_ms);

	if (command->phase != COMMAND_RUNNING || kill_at >= command->kill_at)
		return;
	observer_before_kill(sup, command);
	if (command->kill_reason == KILL_REASON_NONE)
		command->kill_reason = kill_reason;
	command->kill_at = kill_at;
	if (grace_ms > 0) {
		signal_tree(sup, command, SIGTERM);
		if (!freeze_is_on(sup))
			signal_tree(sup, command, SIGCONT);
	}
}

static void free_command(struct command *command)
{
	streams_close(&command->streams);
	close_fd(&command->request_fd);
	close_fd(&command->cancel);
	inbox_release(&command->inbox);
	observer_free(command->observer);
	shared_page_free(command->shared_page);
	free(command);
}

/* The spare may have just been killed, so this retries once with a new child. */
static int launch(struct supervisor *sup, struct command *command, const struct frame *frame,
		  const int ends[3], struct vitro_error *err)
{
	for (int tries = 0; tries < 2; tries++) {
		if (!sup->spare.pid)
			TRY(child_prepare(sup, &sup->spare, command->shared_page, err));
		if (sup->settings->persistent)
			command->sandbox_oom_kills = status_oom_kills(sup);
		command_cgroup_begin(&sup->spare.cgroup);
		disk_watch_limit_child(sup, sup->spare.pid);
		command->started_at = clock_now();
		if (child_launch(sup, &sup->spare, frame, ends) == 0) {
			command->child = sup->spare;
			command->listener = (struct listener){
				.fd = -1, .socket = take_fd(&command->child.listener_socket)
			};
			sup->spare.pid = 0;
			return 0;
		}
		error_describe(err, VITRO_E_IO, errno, "cannot start a process in the sandbox");
		child_discard(sup, &sup->spare);
	}
	return VITRO_E_IO;
}

/* Remembers the secrets, so that later process lists and file listings can be masked too. */
static int add_secrets(const struct supervisor *sup, const struct strlist *secrets)
{
	struct strlist *known = &sup->options.settings->secrets;

	for (size_t i = 0; i < secrets->count; i++)
		if (!strlist_has(known, secrets->items[i]))
			TRY(strlist_add(known, secrets->items[i]));
	return 0;
}

/* The filter depends on the command, so the spare goes unless it has loaded the right one. */
static int assign_shared_page(struct supervisor *sup, struct command *command, struct spawn *spawn)
{
	if (!spawn->observe && spawn->no_aslr == (sup->spare_shared_page != NULL)) {
		command->shared_page = take_pointer(&sup->spare_shared_page);
		return 0;
	}
	child_discard(sup, &sup->spare);
	shared_page_free(take_pointer(&sup->spare_shared_page));
	if (!spawn->observe && !spawn->no_aslr)
		return 0;
	command->shared_page = shared_page_create();
	if (!command->shared_page)
		return -1;
	command->shared_page->wants_no_aslr = spawn->no_aslr;
	if (!spawn->observe || spawn->main)
		return 0;
	command->observer = observer_create(sup, spawn, command->shared_page);
	return command->observer ? 0 : -1;
}

static int set_up(struct supervisor *sup, struct command *command, struct incoming_request *call,
		  const struct frame *frame, struct spawn *spawn, struct vitro_error *err)
{
	int ends[3] = { -1, -1, -1 };
	int status = streams_open(&command->streams, call->pipes, spawn, ends);

	if (status < 0)
		status = error_from_errno(err, "cannot make the program's %s",
					  spawn->terminal ? "terminal" : "pipes");
	else if (spawn->argv.count == 0)
		status = error_set(err, VITRO_E_USAGE, "no program was given");
	if (status == 0 && add_secrets(sup, &spawn->secrets) < 0)
		status = error_no_memory(err);
	if (status == 0)
		status = seal(sup, err);
	if (status == 0)
		status = mount_origins_list(sup, err);
	if (status == 0 && assign_shared_page(sup, command, spawn) < 0)
		status = error_no_memory(err);
	if (status == 0)
		status = launch(sup, command, frame, ends, err);
	close_fds(ends, 3);
	command->is_main = spawn->main;
	command->is_unannounced = spawn->main || frame->type == FRAME_DETACH;
	command->timeout_ms = spawn->timeout_ms;
	command->deadline = spawn->timeout_ms ? clock_after_ms(spawn->timeout_ms) : NEVER;
	command->kill_at = NEVER;
	return status;
}

static void handle_caller_frames(struct supervisor *sup, struct command *command)
{
	struct frame frame;

	while (inbox_next(&command->inbox, &frame) > 0 && command->phase == COMMAND_RUNNING) {
		uint32_t number = 0;

		frame_decode(&frame, number_codec, &number);
		if (frame.type == FRAME_RESIZE)
			streams_resize(&command->streams, number);
		if (frame.type != FRAME_SIGNAL)
			continue;
		command->was_killed |= number == SIGKILL;
		if (number == SIGHUP || number == SIGINT || number == SIGQUIT ||
		    number == SIGTERM || number == SIGKILL)
			command->interrupted_at = clock_now();
		if (number == SIGCONT && continue_after_freeze(sup, -command->child.pid) == 0)
			continue;
		if (kill(-command->child.pid, (int)number) < 0)
			kill(command->child.pid, (int)number);
	}
}

int command_start(struct supervisor *sup, struct incoming_request *call, const struct frame *frame,
		  struct vitro_error *err)
{
	struct spawn spawn = { 0 };
	struct command *command;
	int status;

	if (frame_decode(frame, spawn_codec, &spawn) < 0)
		return error_with_errno(err, VITRO_E_TRANSPORT, "cannot read the command");
	command = calloc(1, sizeof(*command));
	status = command ? set_up(sup, command, call, frame, &spawn, err) : error_no_memory(err);
	wire_free(spawn_codec, &spawn);
	if (!command)
		return status;
	command->cancel = take_fd(&call->pipes[3]);
	command->request_fd = status == 0 ? take_fd(&call->request_fd) : -1;
	if (status < 0) {
		free_command(command);
		return status;
	}
	command->inbox = call->inbox;
	call->inbox = (struct inbox){ 0 };
	LIST_INSERT_HEAD(&sup->commands, command, link);
	watchdog_wake(sup);
	handle_caller_frames(sup, command);
	return 0;
}

static void read_from_caller(struct supervisor *sup, struct command *command)
{
	ssize_t got = inbox_fill(&command->inbox, command->request_fd);

	if (got > 0) {
		handle_caller_frames(sup, command);
	} else if (got == 0 || errno != EAGAIN) {
		/* It may have closed only its side, to learn when the tree is dead. */
		command->caller_has_gone = true;
		if (!command->is_main)
			schedule_kill(sup, command, KILL_REASON_CANCEL, 0);
	}
}

/* The channel closes, with nothing in it, at a successful exec. */
static void send_started(struct supervisor *sup, struct command *command)
{
	command->is_unannounced = false;
	if (child_has_execed(&command->child))
		frame_send_number(command->request_fd, FRAME_STARTED, (uint32_t)command->child.pid);
	sup->wants_spare = true;
}

static void send_result(struct supervisor *sup, struct command *command)
{
	struct termination termination = { 0 };
	struct vitro_error err;
	int status = outcome_determine(sup, command, &termination, &err);

	termination.was_observed = observer_is_complete(command->observer);
	termination.had_no_aslr = command->shared_page && command->shared_page->has_no_aslr;
	termination.was_traced = command->is_traced;
	termination.has_fault = command->is_traced && sup->tracer.fault.signal;
	streams_cut(&command->streams, &termination);
	answer_send(command->request_fd, status, termination_codec, &termination, &err);
	close_fd(&command->request_fd);
	close_fd(&command->cancel);
	/* The caller has just been woken here, and this process has the next spare to make. */
	if (sup->settings->persistent)
		move_to_another_cpu(0);
	command->phase = COMMAND_REPORTED;
	command->has_new_orphan = true;
	sup->wants_spare = sup->settings->persistent;
	if (command->is_main) {
		sup->exit_reason.exit_code = termination.exit_code;
		sup->exit_reason.signal = termination.signal;
		sup->exit_reason.output_bytes = termination.stdout_bytes + termination.stderr_bytes;
		/* If a stop is under way, the others keep the rest of its grace. */
		if (!sup->stopping)
			supervisor_stop(sup, exit_cause_of(command, &termination), 0);
	}
}

static void advance(struct supervisor *sup, struct command *command)
{
	uint64_t now = clock_now();
	bool is_due = now >= command->kill_at;
	bool has_tree;

	if (command->phase == COMMAND_RUNNING) {
		if (now >= command->deadline)
			schedule_kill(sup, command, KILL_REASON_TIMEOUT, KILL_GRACE_MS);
		if (is_due) {
			command->was_killed = true;
			signal_tree(sup, command, SIGKILL);
		}
		return;
	}
	if (observer_is_draining(sup, command))
		return;
	has_tree = command->kill_at != NEVER && signal_tree(sup, command, is_due ? SIGKILL : 0);
	if (has_tree && !(is_due && now - command->kill_at > KILL_TIMEOUT))
		return;
	/* Otherwise a program could send a proxy request and exit before it has been recorded. */
	if (connections_are_unrecorded(sup) && now - command->ended_at <= PROXY_RECORD_TIMEOUT)
		return;
	if (observer_finish(sup, command))
		send_result(sup, command);
}

static bool try_release(struct supervisor *sup, struct command *command)
{
	if (command->has_new_orphan)
		child_release(sup, &command->child);
	command->has_new_orphan = false;
	return !command->child.cgroup.name[0] && streams_are_closed(&command->streams) &&
	       !listener_is_needed(&command->listener);
}

void commands_watch(const struct supervisor *sup, struct loop *loop)
{
	const struct command *command;

	LIST_FOREACH (command, &sup->commands, link) {
		streams_watch(&command->streams, loop);
		listener_watch(command, loop);
		observer_watch(command, loop);
		loop_watch(loop, command->caller_has_gone ? -1 : command->request_fd, POLLIN);
		loop_watch(loop, command->cancel, POLLIN);
		if (command->phase == COMMAND_REPORTED)
			continue;
		if (command->is_unannounced)
			loop_watch(loop, command->child.channel, POLLIN);
		loop_wake_at(loop, command->kill_at == NEVER && command->phase == COMMAND_RUNNING
					   ? command->deadline
					   : clock_now() + RECHECK);
	}
}

void commands_step(struct supervisor *sup, const struct loop *loop)
{
	struct command *command;

	LIST_FOREACH (command, &sup->commands, link) {
		listener_step(sup, command, loop);
		observer_step(sup, command, loop);
		streams_step(&command->streams, loop);
		if (loop_events(loop, command->request_fd))
			read_from_caller(sup, command);
		if (loop_events(loop, command->cancel)) {
			close_fd(&command->cancel);
			schedule_kill(sup, command, KILL_REASON_CANCEL, KILL_GRACE_MS);
		}
		/* A program may have been reaped since the poll. */
		if (command->is_unannounced && (command->phase != COMMAND_RUNNING ||
						loop_events(loop, command->child.channel)))
			send_started(sup, command);
		if (command->phase != COMMAND_REPORTED)
			advance(sup, command);
	}
}

void commands_retire(struct supervisor *sup)
{
	for (struct command *command = LIST_FIRST(&sup->commands), *next; command; command = next) {
		next = LIST_NEXT(command, link);
		if (command->phase == COMMAND_REPORTED && try_release(sup, command)) {
			LIST_REMOVE(command, link);
			free_command(command);
		}
	}
}

static uint64_t cpu_ns_of(const struct rusage *usage)
{
	return (uint64_t)(usage->ru_utime.tv_sec + usage->ru_stime.tv_sec) * SECOND +
	       (uint64_t)(usage->ru_utime.tv_usec + usage->ru_stime.tv_usec) * 1000;
}

/* Only a command that ends of its own accord, in a sandbox that goes on, leaves anything behind. */
static bool leaves_its_tree(const struct supervisor *sup, const struct command *command)
{
	return sup->settings->persistent &&
	       (!command->interrupted_at ||
		command->ended_at - command->interrupted_at > SIGNAL_WINDOW);
}

void commands_reaped(struct supervisor *sup, pid_t pid, int status, const struct rusage *usage)
{
	struct command *command;

	sup->reaped_cpu_ns += cpu_ns_of(usage);
	LIST_FOREACH (command, &sup->commands, link) {
		bool is_program = command->phase == COMMAND_RUNNING && command->child.pid == pid;
		uint64_t largest = (uint64_t)usage->ru_maxrss * 1024;

		command->has_new_orphan = true;
		if (!is_program && sup->settings->persistent)
			continue;
		command->cpu_ns += cpu_ns_of(usage);
		if (largest > command->peak_memory)
			command->peak_memory = largest;
		if (!is_program)
			continue;
		command->ended_at = clock_now();
		command->status = status;
		/*
		 * Check before anything is killed: the remaining processes may be why the program
		 * failed.
		 */
		if (status != 0)
			watchdog_check_now(sup);
		command->phase = COMMAND_CLEANING_UP;
		if (command->kill_at == NEVER && !leaves_its_tree(sup, command))
			command->kill_at = command->ended_at;
	}
}

void commands_mark_limit(struct supervisor *sup, enum vitro_limit limit)
{
	struct command *command;

	LIST_FOREACH (command, &sup->commands, link)
		command->reached[limit] = true;
}

void commands_kill_all(struct supervisor *sup, enum kill_reason kill_reason)
{
	struct command *command;

	LIST_FOREACH (command, &sup->commands, link) {
		schedule_kill(sup, command, kill_reason, 0);
		command->mass_kill = kill_reason;
	}
	workers_note_kill(sup, kill_reason);
	commands_note_kill(sup);
	signal_everything(sup, SIGKILL);
}

void commands_note_stop(struct supervisor *sup)
{
	struct command *command;

	LIST_FOREACH (command, &sup->commands, link)
		if (command->phase == COMMAND_RUNNING && command->kill_reason == KILL_REASON_NONE)
			command->kill_reason = KILL_REASON_STOP;
}

void commands_note_kill(struct supervisor *sup)
{
	struct command *command;

	LIST_FOREACH (command, &sup->commands, link)
		command->was_killed |= command->phase == COMMAND_RUNNING;
}

bool commands_are_running(const struct supervisor *sup)
{
	const struct command *command;

	LIST_FOREACH (command, &sup->commands, link)
		if (command->phase != COMMAND_REPORTED)
			return true;
	return false;
}

bool commands_are_done(const struct supervisor *sup)
{
	const struct command *command;

	LIST_FOREACH (command, &sup->commands, link)
		if (!streams_are_delivered(&command->streams))
			return false;
	return !commands_are_running(sup);
}
