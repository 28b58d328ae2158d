#include "init/keeper/ports.h"

#include <sys/socket.h>

#include "base/clock.h"
#include "init/tcp_relay.h"

struct port_connection {
	LIST_ENTRY(port_connection) link;
	struct tcp_relay tcp_relay;
};

void ports_open(struct ports *ports, const struct plan *plan, int control_fd)
{
	ports->plan = plan;
	ports->control_fd = control_fd;
}

static int accept_connection(struct ports *ports, size_t index)
{
	struct tcp_relay tcp_relay = { .duplex = { .from_pipe = -1, .to_pipe = -1 },
				       .request = REQUEST_INIT };
	struct duplex *duplex = &tcp_relay.duplex;
	struct port_connection *connection = NULL;

	duplex->socket = accept4(FD_FIRST_PORT + (int)index, NULL, NULL, SOCK_CLOEXEC);
	if (duplex->socket < 0)
		return errno == EAGAIN || errno == ECONNABORTED ? 0 : -1;
	/* The answer is not waited for: if nothing accepts inside, the pipes close. */
	if (request_open_connection(&tcp_relay.request, ports->control_fd, FRAME_CONNECT,
				    &ports->plan->ports[index], &duplex->to_pipe,
				    &duplex->from_pipe, NULL) == 0)
		connection = calloc(1, sizeof(*connection));
	if (!connection) {
		tcp_relay_close(&tcp_relay);
		return -1;
	}
	connection->tcp_relay = tcp_relay;
	tcp_relay_start(&connection->tcp_relay);
	LIST_INSERT_HEAD(&ports->connections, connection, link);
	return 0;
}

static void watch_connections(const struct ports *ports, struct loop *loop)
{
	const struct port_connection *connection;

	LIST_FOREACH (connection, &ports->connections, link)
		tcp_relay_watch(&connection->tcp_relay, loop);
}

static void close_connection(struct port_connection *connection)
{
	LIST_REMOVE(connection, link);
	tcp_relay_close(&connection->tcp_relay);
	free(connection);
}

static void step_connections(struct ports *ports, const struct loop *loop)
{
	for (struct port_connection *connection = LIST_FIRST(&ports->connections), *next;
	     connection; connection = next) {
		next = LIST_NEXT(connection, link);
		if (!tcp_relay_step(&connection->tcp_relay, loop))
			close_connection(connection);
	}
}

void ports_watch(const struct ports *ports, struct loop *loop)
{
	if (ports->resume_at)
		loop_wake_at(loop, ports->resume_at);
	for (size_t i = 0; i < ports->plan->port_count && !ports->resume_at; i++)
		loop_watch(loop, FD_FIRST_PORT + (int)i, POLLIN);
	watch_connections(ports, loop);
}

void ports_step(struct ports *ports, const struct loop *loop)
{
	step_connections(ports, loop);
	if (ports->resume_at && clock_now() >= ports->resume_at)
		ports->resume_at = 0;
	for (size_t i = 0; i < ports->plan->port_count; i++)
		if (loop_events(loop, FD_FIRST_PORT + (int)i) && accept_connection(ports, i) < 0)
			ports->resume_at = clock_after_ms(100);
}

void ports_close(struct ports *ports, const struct plan *plan)
{
	const uint64_t deadline = clock_after_ms(200);
	AUTO_LOOP struct loop loop = { 0 };

	for (size_t i = 0; i < plan->port_count; i++)
		close(FD_FIRST_PORT + (int)i);
	while (!LIST_EMPTY(&ports->connections) && clock_now() < deadline) {
		loop_begin(&loop);
		loop_wake_at(&loop, deadline);
		watch_connections(ports, &loop);
		if (loop_wait(&loop) < 0)
			break;
		step_connections(ports, &loop);
	}
	for (struct port_connection *connection = LIST_FIRST(&ports->connections), *next;
	     connection; connection = next) {
		next = LIST_NEXT(connection, link);
		close_connection(connection);
	}
}
