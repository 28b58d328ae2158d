#include "init/supervisor/connection.h"

#include <netinet/in.h>
#include <sys/socket.h>

#include "base/duplex.h"
#include "init/supervisor/state.h"
#include "protocol/request.h"

struct connection {
	LIST_ENTRY(connection) link;
	int control; /* until the request is answered */
	uint16_t port;
	int family;
	struct duplex duplex;
};

static int dial(struct connection *connection, int family)
{
	union {
		struct sockaddr any;
		struct sockaddr_in v4;
		struct sockaddr_in6 v6;
	} to = { 0 };
	int *fd = &connection->duplex.socket;

	if (family == AF_INET)
		to.v4 = (struct sockaddr_in){ .sin_family = AF_INET,
					      .sin_port = htons(connection->port),
					      .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	else
		to.v6 = (struct sockaddr_in6){ .sin6_family = AF_INET6,
					       .sin6_port = htons(connection->port),
					       .sin6_addr = in6addr_loopback };
	connection->family = family;
	close_fd(fd);
	TRY(*fd = socket(family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
	return connect(*fd, &to.any, sizeof(to)) < 0 && errno != EINPROGRESS ? -1 : 0;
}

static void drop(struct connection *connection)
{
	LIST_REMOVE(connection, link);
	close_fd(&connection->control);
	duplex_close(&connection->duplex);
	free(connection);
}

static void refuse(struct connection *connection)
{
	struct vitro_error err;

	error_describe(&err, VITRO_E_IO, 0, "nothing in the sandbox accepts on port %u",
		       connection->port);
	answer_send(connection->control, -1, NULL, NULL, &err);
	drop(connection);
}

int connection_start(struct supervisor *sup, struct call *call, const struct frame *frame,
		     struct vitro_error *err)
{
	struct connection *connection;
	uint32_t port = 0;

	if (frame_decode(frame, number_codec, &port) < 0)
		return error_with_errno(err, VITRO_E_TRANSPORT, "cannot read the request");
	connection = calloc(1, sizeof(*connection));
	if (!connection)
		return error_no_memory(err);
	connection->control = take_fd(&call->control);
	connection->port = (uint16_t)port;
	connection->duplex.socket = -1;
	connection->duplex.from_pipe = take_fd(&call->pipes[0]);
	connection->duplex.to_pipe = take_fd(&call->pipes[1]);
	LIST_INSERT_HEAD(&sup->connections, connection, link);
	if (dial(connection, AF_INET) < 0 && dial(connection, AF_INET6) < 0)
		refuse(connection);
	return 0;
}

static void finish_dialling(struct connection *connection)
{
	struct sockaddr_storage peer;
	socklen_t size = sizeof(peer);

	if (getpeername(connection->duplex.socket, (struct sockaddr *)&peer, &size) == 0) {
		answer_send(connection->control, 0, NULL, NULL, NULL);
		close_fd(&connection->control);
		duplex_start(&connection->duplex);
	} else if (connection->family == AF_INET6 || dial(connection, AF_INET6) < 0) {
		refuse(connection);
	}
}

void connections_watch(const struct supervisor *sup, struct loop *loop)
{
	const struct connection *connection;

	LIST_FOREACH (connection, &sup->connections, link) {
		if (connection->control >= 0)
			loop_watch(loop, connection->duplex.socket, POLLOUT);
		else
			duplex_watch(&connection->duplex, loop);
	}
}

void connections_step(struct supervisor *sup, const struct loop *loop)
{
	for (struct connection *at = LIST_FIRST(&sup->connections), *next; at; at = next) {
		next = LIST_NEXT(at, link);
		if (at->control < 0 && !duplex_step(&at->duplex, loop))
			drop(at);
		else if (at->control >= 0 && loop_events(loop, at->duplex.socket))
			finish_dialling(at);
	}
}
