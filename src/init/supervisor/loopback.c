#include "init/supervisor/loopback.h"

#include <netinet/in.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include "base/clock.h"
#include "base/io.h"
#include "init/supervisor/state.h"
#include "init/tcp_relay.h"
#include "net/tcp.h"
#include "proto/request.h"

#define MAX_REFUSALS 256

struct connection {
	LIST_ENTRY(connection) link;
	enum { CONNECTING, ACCEPTING, RECORDING, RELAYING } phase;
	int request_fd; /* until it is relaying */
	bool is_redirected;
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
	/* A sandbox that redirects has only loopback, and every relay address must lead here. */
	const struct sockaddr_in address = {
		.sin_family = AF_INET,
		.sin_port = htons(PROXY_PORT),
		.sin_addr.s_addr = htonl(sup->settings->redirects ? INADDR_ANY : INADDR_LOOPBACK),
	};

	sup->proxy = -1;
	if (!has_proxy(sup->settings))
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

/* An outbound network records nothing. */
void refusals_add(struct supervisor *sup, const struct arrival *refusal)
{
	struct refusals *refusals = &sup->refusals;

	if (!sup->settings->allowed.is_outbound && ARRAY_ADD(refusals->items, refusals->count))
		refusals->items[refusals->count - 1] = *refusal;
}

bool refusals_are_full(const struct supervisor *sup)
{
	return sup->refusals.count >= MAX_REFUSALS;
}

static void pass_refusal(struct refusals *refusals, struct connection *connection)
{
	answer_send(connection->request_fd, 0, arrival_codec, refusals->items, NULL);
	connection->phase = RECORDING;
	memmove(refusals->items, refusals->items + 1, --refusals->count * sizeof(*refusals->items));
}

static struct arrival describe_arrival(const struct supervisor *sup, int socket)
{
	struct sockaddr_in local = { 0 };
	socklen_t size = sizeof(local);
	const struct endpoint *target;
	struct address address;

	getsockname(socket, (struct sockaddr *)&local, &size);
	address = address_from_ipv4(ntohl(local.sin_addr.s_addr));
	target = address_table_find(&sup->addresses, &address);
	return target ? (struct arrival){ ARRIVAL_CONNECTION, *target }
		      : (struct arrival){ .kind = ARRIVAL_PROXY_CLIENT };
}

static void accept_from_workload(const struct supervisor *sup, struct connection *connection)
{
	struct tcp_relay *tcp_relay = &connection->tcp_relay;
	struct arrival arrival;

	tcp_relay->duplex.socket = accept4(sup->proxy, NULL, NULL, SOCK_CLOEXEC);
	if (tcp_relay->duplex.socket < 0) {
		if (errno != EAGAIN)
			drop(connection);
		return;
	}
	arrival = describe_arrival(sup, tcp_relay->duplex.socket);
	answer_send(connection->request_fd, 0, arrival_codec, &arrival, NULL);
	connection->is_redirected = arrival.kind == ARRIVAL_CONNECTION;
	connection->phase = RELAYING;
	tcp_relay->request.request_fd = take_fd(&connection->request_fd);
	/* The proxy reports a server's reset, but takes the workload's for a plain end. */
	tcp_relay->sent_reset = true;
	duplex_start(&tcp_relay->duplex);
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
			if (sup->refusals.count > 0)
				loop_wake_at(loop, clock_now());
		} else if (connection->phase == RECORDING) {
			loop_watch(loop, connection->request_fd, POLLIN);
		} else {
			tcp_relay_watch(&connection->tcp_relay, loop);
		}
	}
}

void connections_step(struct supervisor *sup, const struct loop *loop)
{
	for (struct connection *at = LIST_FIRST(&sup->connections), *next; at; at = next) {
		next = LIST_NEXT(at, link);
		if (at->phase == RELAYING
			    ? !tcp_relay_step(&at->tcp_relay, loop)
			    : at->phase == RECORDING && loop_events(loop, at->request_fd))
			drop(at);
		else if (at->phase == ACCEPTING && sup->refusals.count > 0)
			pass_refusal(&sup->refusals, at);
		else if (at->phase == ACCEPTING && loop_events(loop, sup->proxy))
			accept_from_workload(sup, at);
		else if (at->phase == CONNECTING && loop_events(loop, at->tcp_relay.duplex.socket))
			finish_connect(at);
	}
}

/* The proxy's first frame says that it has been recorded. A client that is silent has no target. */
static bool is_unrecorded(const struct connection *connection)
{
	const struct tcp_relay *tcp_relay = &connection->tcp_relay;
	int waiting = 0;

	if (connection->phase != RELAYING)
		return connection->phase == RECORDING;
	return tcp_relay->request.request_fd >= 0 && !tcp_relay->may_send_reset &&
	       (connection->is_redirected || tcp_relay->duplex.incoming.taken > 0 ||
		(ioctl(tcp_relay->duplex.socket, FIONREAD, &waiting) == 0 && waiting > 0));
}

bool connections_are_unrecorded(const struct supervisor *sup)
{
	const struct connection *at;

	if (sup->settings->network != NETWORK_ALLOW_LIST)
		return false;
	LIST_FOREACH (at, &sup->connections, link)
		if (is_unrecorded(at))
			return true;
	return sup->refusals.count > 0 || wait_for_fd(sup->proxy, POLLIN, 0) == 0 ||
	       (sup->name_server.udp >= 0 && wait_for_fd(sup->name_server.udp, POLLIN, 0) == 0);
}
