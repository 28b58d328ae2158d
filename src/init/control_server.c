#include "init/control_server.h"

#include <sys/socket.h>

#include "base/buffer.h"
#include "base/clock.h"
#include "proto/stop_reason.h"

static int add_client(struct control_server *server, int control_fd)
{
	int *slot = ARRAY_ADD(server->clients, server->count);

	if (!slot) {
		close_fd(&control_fd);
		return -1;
	}
	*slot = control_fd;
	if (server->is_stopping)
		stop_reason_send(control_fd, &server->exit_reason);
	return 0;
}

int control_server_open(struct control_server *server, int owner, int control_fd, bool is_listener)
{
	*server = (struct control_server){ .owner = owner,
					   .listener = is_listener ? control_fd : -1 };
	if (control_fd < 0)
		return 0;
	return is_listener ? set_nonblocking(control_fd) : add_client(server, control_fd);
}

void control_server_watch(const struct control_server *server, struct loop *loop)
{
	loop_watch(loop, server->owner, POLLIN);
	if (server->resume_at)
		loop_wake_at(loop, server->resume_at);
	else
		loop_watch(loop, server->listener, POLLIN);
	for (size_t i = 0; i < server->count; i++)
		loop_watch(loop, server->clients[i], POLLIN);
}

/*
 * Fails when the control socket has closed. A request that cannot be served is dropped, which its
 * sender sees as end of file.
 */
static int receive_request(int control_fd, request_handler *handle, void *context)
{
	int fds[MAX_PASSED_FDS];
	char byte;
	ssize_t got = receive_with_fds(control_fd, &byte, sizeof(byte), fds, MSG_DONTWAIT);

	if (fds[0] >= 0)
		handle(context, fds);
	return got == 0 || (got < 0 && errno != EAGAIN && errno != EMFILE) ? -1 : 0;
}

int control_server_step(struct control_server *server, const struct loop *loop,
			request_handler *handle, void *context)
{
	for (size_t i = server->count; i-- > 0;) {
		int *control_fd = &server->clients[i];

		if (loop_events(loop, *control_fd) &&
		    receive_request(*control_fd, handle, context) < 0) {
			close_fd(control_fd);
			*control_fd = server->clients[--server->count];
		}
	}
	if (server->resume_at && clock_now() >= server->resume_at)
		server->resume_at = 0;
	if (loop_events(loop, server->listener)) {
		int control_fd = accept4(server->listener, NULL, NULL, SOCK_CLOEXEC);

		if (control_fd < 0 ? errno != EAGAIN : add_client(server, control_fd) < 0)
			server->resume_at = clock_after_ms(100);
	}
	return loop_events(loop, server->owner) ? receive_request(server->owner, handle, context)
						: 0;
}

void control_server_announce_stop(struct control_server *server,
				  const struct exit_reason *exit_reason)
{
	server->is_stopping = true;
	server->exit_reason = *exit_reason;
	for (size_t i = 0; i < server->count; i++)
		stop_reason_send(server->clients[i], exit_reason);
}

void control_server_close(struct control_server *server)
{
	close_fd(&server->listener);
	close_fds(server->clients, server->count);
	free(take_pointer(&server->clients));
	server->count = 0;
}
