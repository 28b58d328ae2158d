#include "init/proxy/connection.h"

#include <fcntl.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/duplex.h"
#include "base/io.h"
#include "init/proxy/dial.h"
#include "init/proxy/http.h"
#include "net/attempts.h"
#include "net/no_proxy.h"

#define HEAD_MS 120000
/* Idle timeouts that apply once the client has closed its side. */
#define SILENT_SERVER_MS 10000
#define SILENT_TUNNEL_MS 60000
#define LINGER_MS 2000

struct proxy_connection {
	const struct network_plan *plan;
	struct duplex duplex;
	int recorded_fd;
	struct buffer head;
	struct buffer early; /* what the workload sent after it */
	struct proxy_request request;
	const struct upstream *upstream; /* NULL to connect directly */
	int record;
	off_t record_at;
};

/*
 * The reason goes in the status line too, since most clients show only that for a refused CONNECT.
 */
PRINTF(3)
static int send_error(const struct proxy_connection *conn, int status, const char *format, ...)
{
	AUTO_BUFFER struct buffer reply = { 0 };
	char reason[512];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(reason, sizeof(reason), format, arguments);
	va_end(arguments);
	if (buffer_printf(
		    &reply,
		    "HTTP/1.1 %d vitro: %s\r\nContent-Type: text/plain\r\nContent-Length: %zu\r\n"
		    "Connection: close\r\n\r\nvitro: %s\n",
		    status, reason, strlen(reason) + strlen("vitro: \n"), reason) == 0)
		write_all(conn->duplex.to_pipe, reply.data, reply.size);
	return -1;
}

/* On a full disk a hole takes the entry's place, so that it counts and the rest stay aligned. */
static int append_attempt(struct proxy_connection *conn, const struct attempt *attempt)
{
	const off_t size = sizeof(*attempt);
	ssize_t written = -1;

	TRY(TEMP_FAILURE_RETRY(flock(conn->record, LOCK_EX)));
	conn->record_at = lseek(conn->record, 0, SEEK_END);
	if (conn->record_at >= 0) {
		written = pwrite(conn->record, attempt, sizeof(*attempt), conn->record_at);
		if (written != size && (ftruncate(conn->record, conn->record_at) < 0 ||
					ftruncate(conn->record, conn->record_at + size) < 0))
			written = -1;
	}
	flock(conn->record, LOCK_UN);
	return written == size ? 0 : -1;
}

/* A second call corrects the first. `address` may be NULL. */
static int record_attempt(struct proxy_connection *conn, const struct address *address,
			  bool allowed)
{
	const struct endpoint *target = &conn->request.target;
	const off_t size = sizeof(struct attempt);
	struct attempt attempt = { .port = { target->port >> 8, target->port & 0xff },
				   .allowed = allowed };

	snprintf(attempt.protocol, sizeof(attempt.protocol), "%s",
		 conn->request.is_connect ? "connect" : "http");
	snprintf(attempt.host, sizeof(attempt.host), "%s", target->host);
	snprintf(attempt.address, sizeof(attempt.address), "%s",
		 address ? address_format(address).text : "");
	if (conn->record >= 0)
		return pwrite(conn->record, &attempt, sizeof(attempt), conn->record_at) == size
			       ? 0
			       : -1;
	TRY(conn->record = openat(FD_STATE, ATTEMPTS_FILE, O_WRONLY | O_CLOEXEC));
	TRY(append_attempt(conn, &attempt));
	if (conn->record_at / size % ATTEMPTS_KEPT == 0 &&
	    conn->record_at > size * 2 * ATTEMPTS_KEPT)
		fallocate(conn->record, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0,
			  conn->record_at - size * 2 * ATTEMPTS_KEPT);
	close_fd(&conn->recorded_fd);
	return 0;
}

static bool is_exempt(const struct strlist *no_proxy, const struct endpoint *target)
{
	for (size_t i = 0; i < no_proxy->count; i++)
		if (no_proxy_covers(no_proxy->items[i], target))
			return true;
	return false;
}

/* Loopback targets bypass the upstream proxy, which would connect to its own loopback. */
static const struct upstream *choose_upstream(const struct proxy_connection *conn,
					      const struct addresses *addresses)
{
	const struct network_plan *plan = conn->plan;
	const struct upstream *upstream =
		conn->request.is_connect ? &plan->https_proxy : &plan->http_proxy;

	if (!upstream->host || is_exempt(&plan->no_proxy, &conn->request.target) ||
	    (addresses->count > 0 && address_scope(&addresses->items[0]) == SCOPE_LOOPBACK))
		return NULL;
	return upstream;
}

/* The name is looked up once, and only the addresses that were checked are ever dialled. */
static int check_allow_list(struct proxy_connection *conn, struct addresses *allowed)
{
	const struct allow_list *list = &conn->plan->allowed;
	const struct endpoint *target = &conn->request.target;
	const struct endpoint_text name = endpoint_format(target);
	const struct address *refused = NULL;
	struct addresses found;

	if (!allow_list_has_name(list, target)) {
		record_attempt(conn, NULL, false);
		return send_error(conn, 403, "%s is not on the sandbox's allow-list", name.text);
	}
	resolve(conn->plan->resolver, target->host, &found);
	for (size_t i = 0; i < found.count; i++) {
		if (allow_list_has_address(list, target, &found.items[i]))
			allowed->items[allowed->count++] = found.items[i];
		else if (!refused)
			refused = &found.items[i];
	}
	conn->upstream = choose_upstream(conn, &found);
	/* Another proxy chooses among the addresses by itself, so then all must be good. */
	if (refused && (allowed->count == 0 || conn->upstream)) {
		record_attempt(conn, refused, false);
		return send_error(conn, 403,
				  "%s is refused, since it has a %s address that is not listed",
				  name.text, scope_name(address_scope(refused)));
	}
	if (record_attempt(conn, allowed->count && !conn->upstream ? allowed->items : NULL, true) <
	    0)
		return send_error(conn, 503, "%s is refused, since the attempt cannot be recorded",
				  name.text);
	return 0;
}

static int connect_to_target(struct proxy_connection *conn, struct addresses *addresses)
{
	const struct upstream *upstream = conn->upstream;
	const struct endpoint *target = &conn->request.target;
	const char *via = upstream ? "the upstream proxy for " : "";
	size_t reached = 0;

	if (upstream)
		resolve(conn->plan->resolver, upstream->host, addresses);
	if (addresses->count == 0)
		return send_error(conn, 502, "cannot resolve %s%s", via, target->host);
	conn->duplex.socket =
		dial(addresses, upstream ? (uint16_t)upstream->port : target->port, &reached);
	if (conn->duplex.socket < 0)
		return send_error(conn, 502, "cannot reach %s%s: %s", via,
				  endpoint_format(target).text, strerror(errno));
	if (reached > 0 && !upstream)
		record_attempt(conn, &addresses->items[reached], true);
	return 0;
}

static int send_head(const struct proxy_connection *conn)
{
	const struct upstream *upstream = conn->upstream;
	AUTO_BUFFER struct buffer head = { 0 };

	TRY(proxy_request_format(&conn->request, upstream ? upstream->login : NULL, &head));
	return write_all(conn->duplex.socket, head.data, head.size);
}

/* No workload data goes to an upstream proxy until it has accepted the CONNECT. */
static int open_tunnel(struct proxy_connection *conn)
{
	static const char agreed[] = "HTTP/1.1 200 Connection established\r\n\r\n";
	const struct duplex *duplex = &conn->duplex;
	AUTO_BUFFER struct buffer reply = { 0 };
	AUTO_BUFFER struct buffer early = { 0 };

	if (conn->upstream) {
		long status = 0;

		if (send_head(conn) == 0 &&
		    read_head(duplex->socket, clock_after_ms(HEAD_MS), &reply, &early) == 0)
			status = strtol(reply.data + strcspn(reply.data, " "), NULL, 10);
		if (status / 100 != 2)
			return send_error(conn, 502, "the upstream proxy answered %ld for %s",
					  status, endpoint_format(&conn->request.target).text);
	}
	TRY(write_all(duplex->to_pipe, agreed, strlen(agreed)));
	TRY(write_all(duplex->to_pipe, early.data, early.size));
	return write_all(duplex->socket, conn->early.data, conn->early.size);
}

/* The body goes from a child, since a server may answer before it has read all of it. */
static pid_t start_upload(struct proxy_connection *conn)
{
	const struct proxy_request *request = &conn->request;
	struct duplex *duplex = &conn->duplex;
	pid_t pid = request->is_chunked || request->body_size > 0 ? fork() : 0;

	if (pid == 0 && (request->is_chunked || request->body_size > 0)) {
		close_fd(&duplex->to_pipe);
		if (copy_body(request, &conn->early, duplex->from_pipe, duplex->socket) < 0)
			shutdown(duplex->socket, SHUT_WR);
		_exit(EXIT_SUCCESS);
	}
	return pid;
}

static void relay_traffic(struct proxy_connection *conn)
{
	const bool is_tunnel = conn->request.is_connect;
	struct duplex *duplex = &conn->duplex;
	AUTO_LOOP struct loop loop = { 0 };
	pid_t uploader = is_tunnel ? 0 : start_upload(conn);
	uint64_t deadline = NEVER;

	duplex_start(duplex);
	if (!is_tunnel)
		relay_release(&duplex->outgoing);
	while (uploader >= 0 && clock_now() < deadline) {
		loop_begin(&loop);
		loop_wake_at(&loop, deadline);
		duplex_watch(duplex, &loop);
		if (!is_tunnel && deadline == NEVER && !duplex->incoming.sink_is_full)
			loop_watch(&loop, duplex->from_pipe, 0);
		if (loop_wait(&loop) < 0 || !duplex_step(duplex, &loop) ||
		    (!is_tunnel && duplex->to_pipe < 0))
			break;
		/*
		 * A client that has closed its side may be gone, so a silent server must not hold
		 * the connection slot.
		 */
		if (loop_had_events(&loop) && (deadline != NEVER || duplex->from_pipe < 0 ||
					       (loop_events(&loop, duplex->from_pipe) & POLLHUP)))
			deadline = duplex->incoming.sink_is_full
					   ? NEVER
					   : clock_after_ms(is_tunnel ? SILENT_TUNNEL_MS
								      : SILENT_SERVER_MS);
	}
	if (uploader > 0 && kill(uploader, SIGKILL) == 0)
		waitpid(uploader, NULL, 0);
}

static int handle_request(struct proxy_connection *conn)
{
	struct addresses addresses = { .count = 0 };
	const char *problem;

	if (read_head(conn->duplex.from_pipe, clock_after_ms(HEAD_MS), &conn->head, &conn->early) <
	    0)
		return errno == EMSGSIZE ? send_error(conn, 431, "the request's head is too long")
					 : -1;
	problem = proxy_request_parse(conn->head.data, conn->head.size, &conn->request);
	if (problem && conn->request.target.port)
		record_attempt(conn, NULL,
			       allow_list_has_name(&conn->plan->allowed, &conn->request.target));
	if (problem)
		return send_error(conn, 400, "%s", problem);
	TRY(check_allow_list(conn, &addresses));
	TRY(connect_to_target(conn, &addresses));
	return conn->request.is_connect ? open_tunnel(conn) : send_head(conn);
}

/*
 * Closing while the client is still sending would reset the connection before it reads the answer.
 */
static void linger(struct proxy_connection *conn)
{
	close_fd(&conn->recorded_fd);
	close_fd(&conn->duplex.socket);
	close_fd(&conn->duplex.to_pipe);
	discard_input(conn->duplex.from_pipe, clock_after_ms(LINGER_MS));
}

void proxy_connection_serve(const struct network_plan *plan, int from_workload, int to_workload,
			    int recorded_fd)
{
	struct proxy_connection conn = {
		.plan = plan,
		.duplex = { .socket = -1, .from_pipe = from_workload, .to_pipe = to_workload },
		.recorded_fd = recorded_fd,
		.record = -1,
	};

	if (handle_request(&conn) == 0)
		relay_traffic(&conn);
	linger(&conn);
	duplex_close(&conn.duplex);
	buffer_release(&conn.head);
	buffer_release(&conn.early);
	buffer_release(&conn.request.headers);
}
