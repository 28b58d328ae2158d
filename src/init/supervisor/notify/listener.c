#include "init/supervisor/notify/listener.h"

#include <sys/ioctl.h>
#include <sys/socket.h>

#include "base/descriptor.h"
#include "base/missing.h"
#include "init/supervisor/exec/command.h"
#include "init/supervisor/notify/deferred.h"
#include "init/supervisor/notify/handlers.h"
#include "init/supervisor/observe/observer.h"
#include "init/supervisor/state.h"

static void receive_listener(struct listener *listener)
{
	int fds[MAX_PASSED_FDS];
	char byte;
	const ssize_t got =
		receive_with_fds(listener->socket, &byte, sizeof(byte), fds, MSG_DONTWAIT);

	if (got < 0 && errno == EAGAIN)
		return;
	close_fd(&listener->socket);
	if (got <= 0)
		return;
	listener->fd = fds[0];
	/* The two then take turns on one CPU, with no wait for the scheduler. */
	ioctl(listener->fd, SECCOMP_IOCTL_NOTIF_SET_FLAGS, SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP);
}

void listener_answer(struct command *command, const struct seccomp_notif *notification, int result)
{
	struct seccomp_notif_resp answer = { .id = notification->id };

	if (result == CALL_OVER_DISK_LIMIT) {
		command->reached[VITRO_DISK] = true;
		result = ENOSPC;
	}
	if (result == CALL_CONTINUES)
		answer.flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE;
	else
		answer.error = -result;
	ioctl(command->listener.fd, SECCOMP_IOCTL_NOTIF_SEND, &answer);
}

static int decide(struct supervisor *sup, struct command *command,
		  const struct seccomp_notif *notification)
{
	const struct watched_call *call = watched_call_find(notification->data.nr);
	AUTO_TASK struct task task = { .notification = notification,
				       .listener = command->listener.fd };
	bool is_faked;

	if (!call)
		return EPERM;
	if (call->kind == CALL_FALLOCATE)
		return fallocate_decide(sup, &task);
	if (call->kind == CALL_PTRACE)
		return tracer_decide(sup, command, &task);
	if (call->kind == CALL_SET_IDS)
		return connect_keep_memory(sup, &task);
	is_faked = observer_see_call(command, &task, call);
	/* An observed command's chmod() comes here whatever its mode. */
	if (call->kind == CALL_CHMOD && sup->settings->writes_to_host &&
	    (task_argument(&task, call->argument) & call->operand))
		return CALL_NEEDS_WORKER;
	if (call->kind == CALL_RENAME)
		return rename_decide(sup, &task, call);
	if (call->kind == CALL_CONNECT && sup->settings->redirects && !is_faked)
		return connect_decide(sup, &task);
	return call->kind == CALL_ESCAPE ? EPERM : is_faked ? 0 : CALL_CONTINUES;
}

static void receive_call(struct supervisor *sup, struct command *command)
{
	struct seccomp_notif notification = { 0 };
	int result;

	/* It fails if the caller was interrupted since the poll. */
	if (ioctl(command->listener.fd, SECCOMP_IOCTL_NOTIF_RECV, &notification) < 0)
		return;
	result = decide(sup, command, &notification);
	if (result == CALL_NEEDS_WORKER)
		deferred_add(sup, command, &notification);
	else if (result != CALL_IS_HELD)
		listener_answer(command, &notification, result);
}

void listener_watch(const struct command *command, struct loop *loop)
{
	loop_watch(loop, command->listener.socket, POLLIN);
	if (!observer_is_full(command->observer))
		loop_watch(loop, command->listener.fd, POLLIN);
}

void listener_step(struct supervisor *sup, struct command *command, const struct loop *loop)
{
	struct listener *listener = &command->listener;
	const int events = loop_events(loop, listener->fd);

	if (events & POLLIN)
		receive_call(sup, command);
	else if (events & POLLHUP)
		close_fd(&listener->fd);
	if (loop_events(loop, listener->socket))
		receive_listener(listener);
}

bool listener_is_needed(const struct listener *listener)
{
	return listener->socket >= 0 || listener->fd >= 0 || listener->deferred_count > 0;
}
