#include "init/supervisor/loopback.h"

#include <netinet/in.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include "base/io.h"
#include "init/supervisor/state.h"
#include "init/tcp_relay.h"
#include "net/tcp.h"
#include "proto/request.h"

struct connection {
	LIST_ENTRY(connection) link;
	enum { CONNECTING, ACCEPTING, RELAYING } phase;
	int request_fd; /* until the request is answered, or until the proxy has recorded it */
	uint16_t port;
	int family;
	struct tcp_relay tcp_relay;
};

static int dial(struct connection *connection, int family)
{
	int *fd = &connection->tcp_relay.duplex.socket;
	struct address address;

	address_parse(family == AF_INET ? "127.0.0.1" : "::1", &address);
	connection->family = family;
	close_fd(fd);
	TRY(*fd = tcp_socket(&address));
	return tcp_connect_start(*fd, &address, connection->port);
}

static void drop(struct connection *connection)
{
	LIST_REMOVE(connection, link);
	close_fd(&connection->request_fd);
	tcp_relay_close(&connection->tcp_relay);
	free(connection);
}

static void refuse(struct connection *connection)
{
	struct vitro_error err;

	error_describe(&err, VITRO_E_IO, 0, "nothing in the sandbox accepts on port %u",
		       connection->port);
	answer_send(connection->request_fd, -1, NULL, NULL, &err);
	drop(connection);
}

int connections_open(struct supervisor *sup, struct vitro_error *err)
{
	const struct sockaddr_in address = { .sin_family = AF_INET,
					     .sin_port = htons(PROXY_PORT),
					     .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };

	sup->proxy = -1;
	if (sup->settings->network != NETWORK_ALLOW_LIST)
		return 0;
	sup->proxy = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	if (sup->proxy < 0 ||
	    bind(sup->proxy, (const struct sockaddr *)&address, sizeof(address)) < 0 ||
	    listen(sup->proxy, SOMAXCONN) < 0)
		return error_from_errno(err, "cannot listen for the proxy");
	return 0;
}

static struct connection *add_connection(struct supervisor *sup, struct incoming_request *call)
{
	struct connection *connection = calloc(1, sizeof(*connection));

	if (!connection)
		return NULL;
	connection->request_fd = take_fd(&call->request_fd);
	connection->tcp_relay.request.request_fd = -1;
	connection->tcp_relay.duplex.socket = -1;
	connection->tcp_relay.duplex.from_pipe = take_fd(&call->pipes[0]);
	connection->tcp_relay.duplex.to_pipe = take_fd(&call->pipes[1]);
	LIST_INSERT_HEAD(&sup->connections, connection, link);
	return connection;
}

int connection_start(struct supervisor *sup, struct incoming_request *call,
		     const struct frame *frame, struct vitro_error *err)
{
	struct connection *connection;
	uint32_t port = 0;

	if (frame_decode(frame, number_codec, &port) < 0)
		return error_with_errno(err, VITRO_E_TRANSPORT, "cannot read the request");
	connection = add_connection(sup, call);
	if (!connection)
		return error_no_memory(err);
	connection->port = (uint16_t)port;
	/* A published port must not be a way into the proxy. */
	if ((sup->proxy >= 0 && port == PROXY_PORT) ||
	    (dial(connection, AF_INET) < 0 && dial(connection, AF_INET6) < 0))
		refuse(connection);
	return 0;
}

int connection_await(struct supervisor *sup, struct incoming_request *call,
		     const struct frame *frame, struct vitro_error *err)
{
	struct connection *connection = add_connection(sup, call);

	(void)frame;
	if (!connection)
		return error_no_memory(err);
	connection->phase = ACCEPTING;
	return 0;
}

static void accept_from_workload(const struct supervisor *sup, struct connection *connection)
{
	connection->tcp_relay.duplex.socket = accept4(sup->proxy, NULL, NULL, SOCK_CLOEXEC);
	if (connection->tcp_relay.duplex.socket >= 0) {
		answer_send(connection->request_fd, 0, NULL, NULL, NULL);
		connection->phase = RELAYING;
		duplex_start(&connection->tcp_relay.duplex);
	} else if (errno != EAGAIN) {
		drop(connection);
	}
}

static void finish_connect(struct connection *connection)
{
	struct sockaddr_storage peer;
	socklen_t size = sizeof(peer);

	if (getpeername(connection->tcp_relay.duplex.socket, (struct sockaddr *)&peer, &size) ==
	    0) {
		answer_send(connection->request_fd, 0, NULL, NULL, NULL);
		connection->tcp_relay.request.request_fd = take_fd(&connection->request_fd);
		connection->tcp_relay.may_send_reset = true;
		connection->phase = RELAYING;
		tcp_relay_start(&connection->tcp_relay);
	} else if (connection->family == AF_INET6 || dial(connection, AF_INET6) < 0) {
		refuse(connection);
	}
}

void connections_watch(const struct supervisor *sup, struct loop *loop)
{
	const struct connection *connection;

	LIST_FOREACH (connection, &sup->connections, link) {
		if (connection->phase == CONNECTING) {
			loop_watch(loop, connection->tcp_relay.duplex.socket, POLLOUT);
		} else if (connection->phase == ACCEPTING) {
			loop_watch(loop, sup->proxy, POLLIN);
		} else {
			loop_watch(loop, connection->request_fd, POLLIN);
			tcp_relay_watch(&connection->tcp_relay, loop);
		}
	}
}

static void step_relay(struct connection *connection, const struct loop *loop)
{
	if (loop_events(loop, connection->request_fd))
		close_fd(&connection->request_fd);
	if (!tcp_relay_step(&connection->tcp_relay, loop))
		drop(connection);
}

void connections_step(struct supervisor *sup, const struct loop *loop)
{
	for (struct connection *at = LIST_FIRST(&sup->connections), *next; at; at = next) {
		next = LIST_NEXT(at, link);
		if (at->phase == RELAYING)
			step_relay(at, loop);
		else if (at->phase == ACCEPTING && loop_events(loop, sup->proxy))
			accept_from_workload(sup, at);
		else if (at->phase == CONNECTING && loop_events(loop, at->tcp_relay.duplex.socket))
			finish_connect(at);
	}
}

bool connections_are_unrecorded(const struct supervisor *sup)
{
	const struct connection *at;
	int waiting = 0;

	LIST_FOREACH (at, &sup->connections, link)
		if (at->phase == RELAYING && at->request_fd >= 0 &&
		    (at->tcp_relay.duplex.incoming.taken > 0 ||
		     (ioctl(at->tcp_relay.duplex.socket, FIONREAD, &waiting) == 0 && waiting > 0)))
			return true;
	return sup->proxy >= 0 && wait_for_fd(sup->proxy, POLLIN, 0) == 0;
}
