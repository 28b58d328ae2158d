#include "secret_proxy/connection.h"

#include <openssl/err.h>
#include <poll.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/event_loop.h"
#include "base/frame.h"
#include "base/io.h"

#define HANDSHAKE_MS 120000
/* A workload that has closed its side may be gone, so a silent server must not keep its slot. */
#define SILENT_SERVER_MS 60000
#define TLS_HANDSHAKE_RECORD 0x16
/* No more is read from one side while this much waits for the other. */
#define MAX_OUTPUT (128U << 10)
/* Deflate expands by a factor of about 1,000 at most. */
#define MAX_COMPRESSED_INPUT 1024

int connection_fail(struct connection *conn, int status, const char *format, ...)
{
	char reason[512];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(reason, sizeof(reason), format, arguments);
	va_end(arguments);
	if (!conn->has_failed && !conn->exchange.is_answered)
		buffer_printf(&conn->workload.output,
			      "HTTP/1.1 %d vitro: %s\r\nContent-Type: text/plain\r\n"
			      "Content-Length: %zu\r\nConnection: close\r\n\r\nvitro: %s\n",
			      status, reason, strlen(reason) + strlen("vitro: \n"), reason);
	conn->has_failed = true;
	return -1;
}

/* Consumes up to `limit` bytes of the stream's input. No input at all means that it has ended. */
static int parse(struct message *message, const http_parser_settings *settings,
		 struct stream *stream, size_t limit)
{
	struct slice *input = &stream->input;
	const size_t size = input->size < limit ? input->size : limit;
	const size_t used = http_parser_execute(&message->parser, settings, input->at, size);
	const enum http_errno error = HTTP_PARSER_ERRNO(&message->parser);

	if (error != HPE_OK && error != HPE_PAUSED)
		return -1;
	if (size > 0)
		*input = slice_between(input->at + used, slice_end(*input));
	return 0;
}

static const char *parse_error(const struct message *message)
{
	return http_errno_description(HTTP_PARSER_ERRNO(&message->parser));
}

/* These two return whether they got any further. */
static bool step_request(struct connection *conn)
{
	struct stream *workload = &conn->workload;

	if (!stream_fill(workload) || conn->server.output.size >= MAX_OUTPUT)
		return false;
	if (conn->is_websocket) {
		conn->has_failed |= body_append(&conn->server.output, workload->input, false) < 0;
		workload->input.size = 0;
	} else if (conn->request.phase == MESSAGE_COMPLETE) {
		return false;
	} else if (parse(&conn->request, &request_settings, workload, SIZE_MAX) < 0) {
		connection_fail(conn, 400, "a request to a host with a secret must be HTTP/1: %s",
				parse_error(&conn->request));
	}
	return true;
}

static bool step_response(struct connection *conn)
{
	const bool is_plain_body =
		conn->response.phase == MESSAGE_IN_BODY && !conn->exchange.is_compressed;
	struct stream *server = &conn->server;

	if (conn->workload.output.size >= MAX_OUTPUT || conn->response.phase == MESSAGE_COMPLETE ||
	    (!stream_fill(server) && !server->has_ended))
		return false;
	if (conn->is_websocket && server->input.size > 0) {
		conn->has_failed |= websocket_feed(&conn->websocket, &conn->proxy->scrubber,
						   server->input, &conn->workload.output) < 0;
		server->input.size = 0;
	} else if (conn->is_websocket || conn->request.phase == MESSAGE_AWAITED) {
		/* The server has closed an idle connection, perhaps with a 408. */
		conn->exchange.is_last = true;
		conn->response.phase = MESSAGE_COMPLETE;
	} else if (server->input.size == 0) {
		conn->exchange.is_last = true;
		parse(&conn->response, &response_settings, server, 0);
		/* Without a response, a client knows that it may try again on a new connection. */
		conn->has_failed |= conn->response.phase != MESSAGE_COMPLETE;
	} else if (parse(&conn->response, &response_settings, server,
			 is_plain_body ? SIZE_MAX : MAX_COMPRESSED_INPUT) < 0) {
		connection_fail(conn, 502, "the server's response is malformed: %s",
				parse_error(&conn->response));
	}
	return true;
}

static void begin_exchange(struct connection *conn)
{
	conn->exchange = (struct exchange){ 0 };
	message_reset(&conn->request, HTTP_REQUEST);
	message_reset(&conn->response, HTTP_RESPONSE);
}

static bool is_over(const struct connection *conn)
{
	const struct stream *workload = &conn->workload;

	return conn->has_failed || workload->is_broken ||
	       (conn->response.phase == MESSAGE_COMPLETE && conn->exchange.is_last) ||
	       (workload->has_ended && conn->request.phase != MESSAGE_COMPLETE);
}

static void watch_stream(struct loop *loop, const struct stream *stream, bool wants_input)
{
	if (wants_input && !stream->has_ended && stream->input.size == 0)
		loop_watch(loop, stream->in, POLLIN);
	if (stream->output.size > 0)
		loop_watch(loop, stream->out, POLLOUT);
}

/* Fails if the sandbox has ended, which closes the control socket. */
static int await_streams(const struct connection *conn, struct loop *loop)
{
	const bool may_be_gone = conn->workload.has_ended && conn->workload.output.size == 0;

	loop_begin(loop);
	loop_watch(loop, conn->control, POLLIN);
	watch_stream(loop, &conn->workload, !is_over(conn));
	watch_stream(loop, &conn->server,
		     !is_over(conn) && conn->workload.output.size < MAX_OUTPUT &&
			     conn->response.phase != MESSAGE_COMPLETE);
	if (may_be_gone)
		loop_wake_at(loop, clock_after_ms(SILENT_SERVER_MS));
	TRY(loop_wait(loop));
	return loop_events(loop, conn->control) || (may_be_gone && !loop_had_events(loop)) ? -1 : 0;
}

static bool flush(struct stream *stream)
{
	const size_t before = stream->output.size;

	stream_flush(stream);
	return stream->output.size < before;
}

static bool step(struct connection *conn)
{
	bool has_moved = false;

	while (!is_over(conn) && step_request(conn))
		has_moved = true;
	has_moved |= !conn->has_failed && flush(&conn->server);
	if (conn->is_websocket && conn->workload.has_ended && conn->server.output.size == 0)
		stream_finish(&conn->server);
	while (!is_over(conn) && step_response(conn))
		has_moved = true;
	if (!is_over(conn) && conn->request.phase == MESSAGE_COMPLETE &&
	    conn->response.phase == MESSAGE_COMPLETE)
		begin_exchange(conn);
	return flush(&conn->workload) || has_moved;
}

static void relay(struct connection *conn)
{
	AUTO_LOOP struct loop loop = { 0 };

	while (!is_over(conn) || conn->workload.output.size > 0) {
		if (is_over(conn))
			buffer_resize(&conn->server.output, 0);
		if (!step(conn) && (!is_over(conn) || conn->workload.output.size > 0) &&
		    await_streams(conn, &loop) < 0)
			return;
	}
	/* After a failure, the missing close_notify shows that the body is incomplete. */
	if (!conn->has_failed || !conn->exchange.is_answered)
		stream_finish(&conn->workload);
}

/* A server that cannot be verified gets no byte of a request. */
static int start_tls(struct connection *conn, uint64_t deadline)
{
	const struct endpoint *target = &conn->handoff.target;
	const struct tls *tls = &conn->proxy->tls;

	TRY(stream_start_tls(&conn->workload, tls_new_for_workload(tls, target), deadline));
	if (stream_start_tls(&conn->server, tls_new_for_server(tls, target), deadline) == 0)
		return 0;
	connection_fail(conn, 502, "no verified TLS connection to %s: %s",
			endpoint_format(target).text, tls_failure(conn->server.ssl));
	ERR_clear_error();
	/* Clients drop a response that comes before their request. */
	while (!stream_fill(&conn->workload) && !conn->workload.has_ended)
		TRY(wait_for_fd(conn->workload.in, POLLIN, deadline));
	return 0;
}

static int open_connection(struct connection *conn)
{
	const uint64_t deadline = clock_after_ms(HANDSHAKE_MS);
	struct buffer *early = &conn->workload.early;
	AUTO_INBOX struct inbox inbox = { 0 };
	struct frame frame;

	TRY(inbox_wait(&inbox, conn->control, deadline, &frame));
	TRY(frame_decode(&frame, handoff_codec, &conn->handoff));
	*early = conn->handoff.early;
	if (early->size == 0 && (wait_for_fd(conn->workload.in, POLLIN, deadline) < 0 ||
				 read_append(conn->workload.in, 1, early) <= 0))
		return -1;
	return early->data[0] == TLS_HANDSHAKE_RECORD ? start_tls(conn, deadline) : 0;
}

void connection_serve(struct proxy *proxy, const int *fds)
{
	static struct connection conn;

	conn.proxy = proxy;
	conn.control = fds[HANDOFF_CONTROL];
	conn.workload.in = fds[HANDOFF_FROM_WORKLOAD];
	conn.workload.out = fds[HANDOFF_TO_WORKLOAD];
	conn.server.in = conn.server.out = fds[HANDOFF_SERVER];
	conn.request.parser.data = conn.response.parser.data = &conn;
	begin_exchange(&conn);
	if (open_connection(&conn) == 0)
		relay(&conn);
}
