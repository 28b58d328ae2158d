#include "init/keeper/ports.h"

#include <sys/socket.h>

#include "base/clock.h"
#include "base/descriptor.h"
#include "init/tcp_relay.h"

struct visitor {
	LIST_ENTRY(visitor) link;
	struct crossing crossing;
};

void ports_open(struct ports *ports, const struct plan *plan, int door)
{
	ports->plan = plan;
	ports->door = door;
}

/* The answer is not waited for: if nothing accepts inside, the pipes close. */
static int request_connect(const struct ports *ports, uint32_t port, struct crossing *crossing)
{
	struct duplex *duplex = &crossing->duplex;
	int far[2] = { -1, -1 };
	int status = -1;

	if (make_pipe(&far[0], &duplex->to_pipe) == 0 &&
	    make_pipe(&duplex->from_pipe, &far[1]) == 0)
		status = request_open(&crossing->request, ports->door, FRAME_CONNECT, number_codec,
				      &port, far, 2, NULL);
	close_fds(far, 2);
	return status;
}

static int accept_connection(struct ports *ports, size_t index)
{
	struct crossing crossing = { .duplex = { .from_pipe = -1, .to_pipe = -1 },
				     .request = REQUEST_INIT };
	struct visitor *connection = NULL;

	crossing.duplex.socket = accept4(FD_FIRST_PORT + (int)index, NULL, NULL, SOCK_CLOEXEC);
	if (crossing.duplex.socket < 0)
		return errno == EAGAIN || errno == ECONNABORTED ? 0 : -1;
	if (request_connect(ports, ports->plan->ports[index], &crossing) == 0)
		connection = calloc(1, sizeof(*connection));
	if (!connection) {
		crossing_close(&crossing);
		return -1;
	}
	connection->crossing = crossing;
	crossing_start(&connection->crossing);
	LIST_INSERT_HEAD(&ports->visitors, connection, link);
	return 0;
}

static void watch_connections(const struct ports *ports, struct loop *loop)
{
	const struct visitor *connection;

	LIST_FOREACH (connection, &ports->visitors, link)
		crossing_watch(&connection->crossing, loop);
}

static void close_connection(struct visitor *connection)
{
	LIST_REMOVE(connection, link);
	crossing_close(&connection->crossing);
	free(connection);
}

static void step_connections(struct ports *ports, const struct loop *loop)
{
	for (struct visitor *connection = LIST_FIRST(&ports->visitors), *next; connection;
	     connection = next) {
		next = LIST_NEXT(connection, link);
		if (!crossing_step(&connection->crossing, loop))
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
	while (!LIST_EMPTY(&ports->visitors) && clock_now() < deadline) {
		loop_begin(&loop);
		loop_wake_at(&loop, deadline);
		watch_connections(ports, &loop);
		if (loop_wait(&loop) < 0)
			break;
		step_connections(ports, &loop);
	}
	for (struct visitor *connection = LIST_FIRST(&ports->visitors), *next; connection;
	     connection = next) {
		next = LIST_NEXT(connection, link);
		close_connection(connection);
	}
}
