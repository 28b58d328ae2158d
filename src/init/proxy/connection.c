#include "init/proxy/connection.h"

#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/duplex.h"
#include "base/io.h"
#include "init/proxy/attempt_log.h"
#include "init/proxy/dial.h"
#include "init/proxy/http.h"
#include "init/proxy/secret_proxy.h"
#include "init/proxy/site_check.h"
#include "init/proxy/value_watch.h"
#include "net/no_proxy.h"
#include "proto/request.h"

#define HEAD_MS 120000
/* Idle timeouts that apply once the client has closed its side. */
#define SILENT_SERVER_MS 10000
#define SILENT_STREAM_MS 60000
#define LINGER_MS 2000
#define HTTP_PORT 80
#define HTTPS_PORT 443

struct proxy_connection {
	const struct network_plan *plan;
	/* The workload connected to the target's address, and knows of no proxy. */
	bool is_relayed;
	struct duplex duplex;
	int request_fd;
	struct buffer head;
	struct buffer early; /* what the workload sent after it */
	/* If it is a CONNECT, which a relayed connection stands for too, any bytes may follow. */
	struct proxy_request request;
	const struct upstream *upstream; /* NULL to connect directly */
	size_t greeting_size;		 /* of what a server sent along with that proxy's answer */
	struct attempt recorded;
	off_t recorded_at; /* -1 before that */
};

/* A pipe can only end cleanly. See init/tcp_relay.h. */
static void send_reset(const struct proxy_connection *conn)
{
	const uint64_t total = conn->greeting_size + conn->duplex.incoming.taken;

	if (frame_send(conn->request_fd, FRAME_RESET, size_codec, &total) == 0)
		wait_for_fd(conn->request_fd, POLLIN, clock_after_ms(LINGER_MS));
}

/*
 * The reason goes in the status line too, since most clients show only that for a refused CONNECT.
 */
PRINTF(3)
static int send_error(const struct proxy_connection *conn, int status, const char *format, ...)
{
	AUTO_BUFFER struct buffer reply = { 0 };
	char reason[512];
	va_list arguments;

	if (conn->is_relayed && conn->request.is_connect) {
		send_reset(conn);
		return -1;
	}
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

static struct attempt describe_attempt(const struct proxy_connection *conn)
{
	return attempt_of(!conn->request.is_connect ? "http"
			  : conn->is_relayed	    ? "tcp"
						    : "connect",
			  &conn->request.target);
}

/* A second call corrects the first. `address` may be NULL. */
static int record_attempt(struct proxy_connection *conn, const struct address *address,
			  bool allowed)
{
	struct attempt attempt = describe_attempt(conn);

	if (conn->plan->allowed.is_outbound)
		return 0;
	attempt.allowed = allowed;
	if (address)
		snprintf(attempt.address, sizeof(attempt.address), "%s",
			 address_format(address).text);
	conn->recorded = attempt;
	if (conn->recorded_at >= 0)
		return attempt_log_correct(conn->recorded_at, &attempt);
	conn->recorded_at = attempt_log_add(&attempt);
	frame_send(conn->request_fd, FRAME_RECORDED, NULL, NULL);
	return conn->recorded_at < 0 ? -1 : 0;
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
	const bool may_be_http = conn->is_relayed && conn->request.target.port != HTTPS_PORT;
	const struct upstream *upstream =
		!conn->request.is_connect || (may_be_http && !plan->https_proxy.host)
			? &plan->http_proxy
			: &plan->https_proxy;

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
	if (!conn->is_relayed)
		TRY(write_all(duplex->to_pipe, agreed, strlen(agreed)));
	conn->greeting_size = early.size;
	return write_all(duplex->to_pipe, early.data, early.size);
}

static void copy_to_end(int from, int to)
{
	AUTO(relay_release) struct relay relay = { 0 };
	AUTO_LOOP struct loop loop = { 0 };

	for (relay_start(&relay, from, to, NULL, NULL); !relay_has_ended(&relay);
	     relay_step(&relay, &loop)) {
		loop_begin(&loop);
		relay_watch(&relay, &loop);
		if (loop_wait(&loop) < 0)
			return;
	}
}

/* Returns false if the workload asked for a site that is not allowed. */
static bool upload_stream(struct proxy_connection *conn)
{
	struct site_check check = { .allowed = &conn->plan->allowed,
				    .target = conn->request.target,
				    .bytes = &conn->early,
				    .from = conn->duplex.from_pipe,
				    .to = conn->duplex.socket };

	if ((check.allowed->is_outbound || site_check_run(&check) == 0) &&
	    write_all(check.to, conn->early.data, conn->early.size) == 0)
		copy_to_end(check.from, check.to);
	if (check.protocol) {
		struct attempt refusal = attempt_of(check.protocol, &check.site);

		refusal.is_invalid = check.is_invalid;
		attempt_log_add(&refusal);
		return false;
	}
	shutdown(check.to, SHUT_WR);
	return true;
}

/*
 * What the workload sends goes through a child, since a server may speak first, or answer before it
 * has read all of a request.
 */
static pid_t start_upload(struct proxy_connection *conn)
{
	const struct proxy_request *request = &conn->request;
	struct duplex *duplex = &conn->duplex;
	pid_t pid;

	if (!request->is_connect && !request->is_chunked && request->body_size == 0)
		return 0;
	if ((pid = fork()) != 0)
		return pid;
	close_fd(&duplex->to_pipe);
	if (request->is_connect)
		_exit(upload_stream(conn) ? EXIT_SUCCESS : EXIT_FAILURE);
	if (copy_body(request, &conn->early, duplex->from_pipe, duplex->socket) < 0)
		shutdown(duplex->socket, SHUT_WR);
	_exit(EXIT_SUCCESS);
}

/* After a refusal the download ends too, as if the server had reset the connection. */
static void finish_upload(struct duplex *duplex, pid_t *uploader)
{
	int status = -1;

	waitpid(*uploader, &status, 0);
	*uploader = 0;
	close_fd(&duplex->from_pipe);
	if (status != 0) {
		shutdown(duplex->socket, SHUT_RDWR);
		duplex->outgoing.met_reset = true;
	}
}

static void stop_upload(pid_t *uploader)
{
	if (*uploader > 0 && kill(*uploader, SIGKILL) == 0)
		waitpid(*uploader, NULL, 0);
}

static void relay_traffic(struct proxy_connection *conn)
{
	const bool is_stream = conn->request.is_connect;
	struct duplex *duplex = &conn->duplex;
	AUTO_LOOP struct loop loop = { 0 };
	AUTO_CLOSE int upload = -1;
	AUTO(stop_upload) pid_t uploader = 0;
	uint64_t deadline = NEVER;

	duplex->holds_after_reset = conn->is_relayed;
	duplex_start(duplex);
	relay_release(&duplex->outgoing);
	uploader = start_upload(conn);
	if (uploader < 0 || (is_stream && (upload = (int)syscall(SYS_pidfd_open, uploader, 0)) < 0))
		return;
	while (clock_now() < deadline) {
		loop_begin(&loop);
		loop_wake_at(&loop, deadline);
		loop_watch(&loop, upload, POLLIN);
		duplex_watch(duplex, &loop);
		if (!is_stream && deadline == NEVER && !duplex->incoming.sink_is_full)
			loop_watch(&loop, duplex->from_pipe, 0);
		if (loop_wait(&loop) < 0)
			return;
		if (loop_events(&loop, upload)) {
			close_fd(&upload);
			finish_upload(duplex, &uploader);
		}
		if (!duplex_step(duplex, &loop) || (!is_stream && duplex->to_pipe < 0))
			return;
		if (conn->is_relayed && duplex_was_reset(duplex)) {
			send_reset(conn);
			return;
		}
		/*
		 * A client that has closed its side may be gone, so a silent server must not hold
		 * the connection slot.
		 */
		if (loop_had_events(&loop) && (deadline != NEVER || duplex->from_pipe < 0 ||
					       (loop_events(&loop, duplex->from_pipe) & POLLHUP)))
			deadline = duplex->incoming.sink_is_full
					   ? NEVER
					   : clock_after_ms(is_stream ? SILENT_STREAM_MS
								      : SILENT_SERVER_MS);
	}
}

static int read_request(struct proxy_connection *conn)
{
	const char *problem;

	if (read_head(conn->duplex.from_pipe, clock_after_ms(HEAD_MS), &conn->head, &conn->early) <
	    0)
		return errno == EMSGSIZE ? send_error(conn, 431, "the request's head is too long")
					 : -1;
	problem = proxy_request_parse(conn->head.data, conn->head.size, &conn->request);
	if (problem && conn->request.target.port && !conn->plan->allowed.is_outbound) {
		struct attempt refusal = describe_attempt(conn);

		refusal.is_invalid = true;
		attempt_log_add(&refusal);
	}
	return problem ? send_error(conn, 400, "%s", problem) : 0;
}

/* Few proxies accept a CONNECT to port 80, so such a connection is passed on as a request. */
static bool needs_request(const struct proxy_connection *conn)
{
	const struct endpoint *target = &conn->request.target;

	return !conn->is_relayed ||
	       (target->port == HTTP_PORT && conn->plan->http_proxy.host &&
		!is_exempt(&conn->plan->no_proxy, target) && !host_is_localhost(target->host));
}

static void watch_values(const struct proxy_connection *conn)
{
	const int fd = conn->duplex.from_pipe;

	value_watch_start(fd, &conn->request.target);
	value_watch_see(fd, conn->head.data, conn->head.size);
	value_watch_see(fd, conn->early.data, conn->early.size);
}

/*
 * Every connection passes here. Afterwards its target has been allowed and dialled, and has got
 * none of the workload's bytes: those that have been read are in `request` and `early`.
 */
static int open_connection(struct proxy_connection *conn)
{
	struct addresses addresses = { .count = 0 };

	if (needs_request(conn))
		TRY(read_request(conn));
	else
		conn->request.is_connect = true;
	watch_values(conn);
	TRY(check_allow_list(conn, &addresses));
	TRY(connect_to_target(conn, &addresses));
	return conn->request.is_connect ? open_tunnel(conn) : 0;
}

static int record_use(void *context, const struct secret_use *use)
{
	struct attempt attempt = ((const struct proxy_connection *)context)->recorded;

	snprintf(attempt.protocol, sizeof(attempt.protocol), "%s", use->is_tls ? "https" : "http");
	snprintf(attempt.secret, sizeof(attempt.secret), "%s", use->name);
	return attempt_log_add(&attempt) < 0 ? -1 : 0;
}

/* Any response of a bound host may have a value in it, so every connection to one goes there. */
static int hand_to_secret_proxy(struct proxy_connection *conn)
{
	const struct duplex *duplex = &conn->duplex;
	AUTO_BUFFER struct buffer early = { 0 };
	struct handoff handoff = { .target = conn->request.target };
	struct address address;

	if (!conn->request.is_connect)
		TRY(proxy_request_format(&conn->request,
					 conn->upstream ? conn->upstream->login : NULL, &early));
	TRY(buffer_append(&early, conn->early.data, conn->early.size));
	handoff.early = early;
	handoff.is_loopback = address_parse(conn->recorded.address, &address) &&
			      address_scope(&address) == SCOPE_LOOPBACK;
	return secret_proxy_serve(&handoff, duplex->from_pipe, duplex->to_pipe, duplex->socket,
				  record_use, conn);
}

static void serve_target(struct proxy_connection *conn)
{
	if (bound_hosts_have(&conn->plan->bound_hosts, &conn->request.target))
		hand_to_secret_proxy(conn);
	else if (conn->request.is_connect || send_head(conn) == 0)
		relay_traffic(conn);
}

/*
 * Closing while the client is still sending would reset the connection before it reads the answer.
 */
static void linger(struct proxy_connection *conn)
{
	frame_send(conn->request_fd, FRAME_RECORDED, NULL, NULL);
	close_fd(&conn->duplex.socket);
	close_fd(&conn->duplex.to_pipe);
	discard_input(conn->duplex.from_pipe, clock_after_ms(LINGER_MS));
}

void proxy_connection_serve(const struct network_plan *plan, const struct endpoint *target,
			    int from_workload, int to_workload, int request_fd)
{
	struct proxy_connection conn = {
		.plan = plan,
		.is_relayed = target != NULL,
		.duplex = { .socket = -1, .from_pipe = from_workload, .to_pipe = to_workload },
		.request_fd = request_fd,
		.recorded_at = -1,
	};

	if (target)
		conn.request.target = *target;
	if (open_connection(&conn) == 0)
		serve_target(&conn);
	linger(&conn);
	duplex_close(&conn.duplex);
	buffer_release(&conn.head);
	buffer_release(&conn.early);
	proxy_request_release(&conn.request);
}
