#include "init/supervisor/notify/deferred.h"

#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/descriptor.h"
#include "init/supervisor/exec/command.h"
#include "init/supervisor/files/copy_up.h"
#include "init/supervisor/notify/handlers.h"
#include "init/supervisor/state.h"

/* A workload, or a sandbox that is being killed, may end each of these workers too. */
#define MOST_UNDO_WORKERS 8
#define FREEZE_TIMEOUT_MS 20000

struct deferred_call {
	STAILQ_ENTRY(deferred_call) link;
	struct command *command;
	struct seccomp_notif notification;
};

static const struct watched_call *call_of(const struct deferred_call *deferred)
{
	return watched_call_find(deferred->notification.data.nr);
}

/* Returns the answer that the filter gives where there is no listener. */
static int result_without_worker(const struct watched_call *call)
{
	return call->kind == CALL_FALLOCATE ? EOPNOTSUPP
	       : call->kind == CALL_CHMOD   ? EPERM
					    : CALL_CONTINUES;
}

static int work(struct supervisor *sup, const struct deferred_call *deferred)
{
	const struct watched_call *call = call_of(deferred);
	struct task task = { .notification = &deferred->notification,
			     .listener = deferred->command->listener.fd };
	const struct file_view *files = &sup->options.files;
	AUTO_BUFFER struct buffer keep = { 0 };
	int status = buffer_append(&keep, &task.listener, sizeof(int));
	struct vitro_error err;

	/* A stop or a timeout then lets a directory that is half moved be finished. */
	signal(SIGTERM, SIG_IGN);
	/* The sandbox's own layers are needed to measure the disk usage. */
	for (const struct file_layer *layer = files->layers;
	     layer < files->layers + files->layer_count; layer++) {
		status |= buffer_append(&keep, &layer->upper, sizeof(int));
		for (size_t i = 0; i < layer->snapshot_count; i++)
			status |= buffer_append(&keep, &layer->snapshots[i], sizeof(int));
	}
	if (status < 0 || command_cgroup_enter(&deferred->command->child.cgroup, &err) < 0 ||
	    close_other_fds((const void *)keep.data, keep.size / sizeof(int)) < 0)
		return result_without_worker(call);
	if (call->kind == CALL_FALLOCATE)
		return fallocate_work(sup, &task);
	return call->kind == CALL_CHMOD ? chmod_work(sup, &task, call)
					: rename_work(sup, &task, call);
}

static void answer_first(struct supervisor *sup, int result)
{
	struct deferred_calls *calls = &sup->deferred;
	struct deferred_call *first = STAILQ_FIRST(&calls->queue);

	STAILQ_REMOVE_HEAD(&calls->queue, link);
	listener_answer(first->command, &first->notification, result);
	first->command->listener.deferred_count--;
	calls->copy_up->is_moving = false;
	calls->undo_count = 0;
	free(first);
	freeze_release(sup);
}

static void start_next(struct supervisor *sup)
{
	struct deferred_calls *calls = &sup->deferred;

	while (!calls->worker && !calls->freeze_deadline && !STAILQ_EMPTY(&calls->queue)) {
		const struct deferred_call *first = STAILQ_FIRST(&calls->queue);
		const struct command *command = first->command;
		const pid_t pid =
			notification_is_waiting(command->listener.fd, &first->notification)
				? command_cgroup_fork(&command->child.cgroup)
				: -1;

		if (pid == 0)
			_exit(work(sup, first));
		if (pid > 0)
			calls->worker = pid;
		else
			answer_first(sup, result_without_worker(call_of(first)));
	}
}

static int map_record(struct deferred_calls *calls)
{
	void *record = calls->copy_up;

	if (!record)
		record = mmap(NULL, sizeof(*calls->copy_up), PROT_READ | PROT_WRITE,
			      MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (record == MAP_FAILED)
		return -1;
	calls->copy_up = record;
	return 0;
}

void deferred_add(struct supervisor *sup, struct command *command,
		  const struct seccomp_notif *notification)
{
	struct deferred_call *deferred =
		map_record(&sup->deferred) < 0 ? NULL : malloc(sizeof(*deferred));

	if (!deferred) {
		listener_answer(command, notification, ENOMEM);
		return;
	}
	*deferred = (struct deferred_call){ .command = command, .notification = *notification };
	STAILQ_INSERT_TAIL(&sup->deferred.queue, deferred, link);
	command->listener.deferred_count++;
	start_next(sup);
}

/*
 * Puts back a directory that a killed worker had half moved. The new worker stays out of the
 * command's cgroups, since that command is probably being killed.
 */
static bool start_undo(struct deferred_calls *calls)
{
	pid_t pid;

	if (!calls->copy_up->is_moving || calls->undo_count++ == MOST_UNDO_WORKERS ||
	    (pid = fork()) < 0)
		return false;
	if (pid == 0) {
		signal(SIGTERM, SIG_IGN);
		if (close_other_fds(NULL, 0) == 0)
			directory_copy_up_undo(calls->copy_up);
		_exit(EIO);
	}
	calls->worker = pid;
	return true;
}

bool deferred_has_thread(const struct deferred_calls *calls, pid_t tid)
{
	const struct deferred_call *deferred;

	STAILQ_FOREACH(deferred, &calls->queue, link)
	if ((pid_t)deferred->notification.pid == tid)
		return notification_is_waiting(deferred->command->listener.fd,
					       &deferred->notification);
	return false;
}

void deferred_step(struct supervisor *sup)
{
	struct deferred_calls *calls = &sup->deferred;

	if (!calls->freeze_deadline ||
	    (!sup->freeze.is_complete && clock_now() < calls->freeze_deadline))
		return;
	calls->freeze_deadline = 0;
	if (!sup->freeze.is_complete)
		answer_first(sup, CALL_CONTINUES);
	start_next(sup);
}

void deferred_reaped(struct supervisor *sup, pid_t pid, int status)
{
	struct deferred_calls *calls = &sup->deferred;
	const int result = WIFEXITED(status) ? WEXITSTATUS(status) : EIO;

	if (pid != calls->worker || (WIFSIGNALED(status) && start_undo(calls)))
		return;
	calls->worker = 0;
	disk_watch_note_allocation(sup);
	if (result == CALL_NEEDS_FREEZE) {
		calls->freeze_deadline = clock_after_ms(FREEZE_TIMEOUT_MS);
		freeze_hold(sup);
		return;
	}
	answer_first(sup, result);
	start_next(sup);
}
