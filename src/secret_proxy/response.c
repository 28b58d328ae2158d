/* Passes a response on to the workload, scrubbed. One that cannot be scrubbed is not passed on. */
#include <inttypes.h>
#include <strings.h>

#include "secret_proxy/connection.h"

#define INFLATE_STEP (64U << 10)
#define GZIP_OR_ZLIB (MAX_WBITS + 32)
/* What on_headers_complete returns to the parser. */
#define HAS_NO_BODY 1

static bool is_interim(const http_parser *parser)
{
	return parser->status_code < HTTP_STATUS_OK;
}

static bool has_body(const struct connection *conn)
{
	const http_parser *parser = &conn->response.parser;

	return conn->request.parser.method != HTTP_HEAD && !is_interim(parser) &&
	       parser->status_code != HTTP_STATUS_NO_CONTENT &&
	       parser->status_code != HTTP_STATUS_NOT_MODIFIED;
}

static int check_encodings(struct connection *conn)
{
	const char *coding;
	size_t count = message_find(&conn->response, "Transfer-Encoding", &coding);
	bool is_known = count == 0 || (count == 1 && strcasecmp(coding, "chunked") == 0 &&
				       (conn->response.parser.flags & F_CHUNKED));

	count = message_find(&conn->response, "Content-Encoding", &coding);
	conn->exchange.is_compressed =
		count > 1 || (coding[0] && strcasecmp(coding, "identity") != 0);
	if (conn->exchange.is_compressed)
		is_known &= count == 1 &&
			    (strcasecmp(coding, "gzip") == 0 || strcasecmp(coding, "x-gzip") == 0 ||
			     strcasecmp(coding, "deflate") == 0);
	if (!is_known && has_body(conn))
		return connection_fail(conn, 502,
				       "the response has an encoding other than gzip or deflate, "
				       "so it cannot be checked for secrets");
	return 0;
}

static int check_response(struct connection *conn)
{
	struct message *response = &conn->response;
	const unsigned status = response->parser.status_code;
	const char *value;

	if (!message_check(response) || response->parser.http_major != 1 || status < 100)
		return connection_fail(conn, 502, "the server's response is not plain HTTP/1");
	if (status == HTTP_STATUS_PARTIAL_CONTENT)
		return connection_fail(conn, 502,
				       "a partial response cannot be checked for secrets");
	if (status == HTTP_STATUS_SWITCHING_PROTOCOLS &&
	    (!conn->exchange.asks_for_websocket || conn->request.phase != MESSAGE_COMPLETE ||
	     message_find(response, "Upgrade", &value) != 1 ||
	     strcasecmp(value, "websocket") != 0 ||
	     message_find(response, "Sec-WebSocket-Extensions", &value) > 0))
		return connection_fail(conn, 502,
				       "the server's protocol cannot be checked for secrets");
	return check_encodings(conn);
}

static int write_fields(const struct connection *conn, struct buffer *out)
{
	const struct message *response = &conn->response;

	for (size_t i = 0; i < response->field_count; i++) {
		const struct field *field = &response->fields[i];

		if (!field_is_hop_by_hop(field) &&
		    !field_is_any(field, WORDS("Accept-Ranges", "Alt-Svc", "Content-Encoding")))
			TRY(buffer_printf(out, "%s: %s\r\n", field->name.data,
					  buffer_text(&field->value)));
	}
	return 0;
}

/* Scrubbing keeps a body's length, but inflating does not. */
static int write_framing(struct connection *conn, struct buffer *out)
{
	const http_parser *parser = &conn->response.parser;
	struct exchange *exchange = &conn->exchange;

	exchange->is_last |= !http_should_keep_alive(parser);
	if ((parser->flags & F_CONTENTLENGTH) && !exchange->is_compressed) {
		TRY(buffer_printf(out, "Content-Length: %" PRIu64 "\r\n", parser->content_length));
	} else if (has_body(conn) && conn->request.parser.http_minor > 0) {
		exchange->is_chunked = true;
		TRY(buffer_printf(out, "Transfer-Encoding: chunked\r\n"));
	}
	return exchange->is_last ? buffer_printf(out, "Connection: close\r\n") : 0;
}

/* Passes on a head or the trailers, and ends them. */
static int send_section(struct connection *conn, struct buffer *text)
{
	TRY(buffer_printf(text, "\r\n"));
	if (scrub(&conn->proxy->scrubber, text->data, text->size, true) < 0)
		return -1;
	message_drop_fields(&conn->response);
	return buffer_append(&conn->workload.output, text->data, text->size);
}

static int on_head(http_parser *parser)
{
	struct connection *conn = parser->data;
	AUTO_BUFFER struct buffer head = { 0 };

	TRY(check_response(conn));
	conn->is_websocket = parser->status_code == HTTP_STATUS_SWITCHING_PROTOCOLS;
	parser->upgrade = 0;
	/* Without this, the parser would take a response with no body for one that ends at EOF. */
	if (!has_body(conn))
		parser->flags |= F_SKIPBODY;
	TRY(buffer_printf(&head, "HTTP/1.1 %u %s\r\n", parser->status_code,
			  buffer_text(&conn->response.line)));
	TRY(write_fields(conn, &head));
	if (conn->is_websocket)
		TRY(buffer_printf(&head, "Connection: Upgrade\r\nUpgrade: websocket\r\n"));
	else if (!is_interim(parser))
		TRY(write_framing(conn, &head));
	TRY(send_section(conn, &head));
	conn->exchange.is_answered = conn->is_websocket || !is_interim(parser);
	conn->response.phase = MESSAGE_IN_BODY;
	return has_body(conn) ? 0 : HAS_NO_BODY;
}

static int send_body(struct connection *conn, bool is_last)
{
	struct buffer *body = &conn->body;
	const ssize_t ready = scrub(&conn->proxy->scrubber, body->data, body->size, is_last);

	if (ready < 0)
		return -1;
	TRY(body_append(&conn->workload.output, (struct slice){ body->data, (size_t)ready },
			conn->exchange.is_chunked));
	buffer_consume(body, (size_t)ready);
	return 0;
}

/* Some servers send "deflate" without zlib's header. No such stream starts like either header. */
static int begin_inflating(struct connection *conn, unsigned char first)
{
	const bool has_header = first == 0x1f || (first & 0x8f) == Z_DEFLATED;

	inflateEnd(&conn->inflater);
	conn->exchange.is_inflating = true;
	return inflateInit2(&conn->inflater, has_header ? GZIP_OR_ZLIB : -MAX_WBITS) == Z_OK ? 0
											     : -1;
}

static int inflate_body(struct connection *conn, const char *at, size_t size)
{
	z_stream *inflater = &conn->inflater;
	struct buffer *body = &conn->body;

	inflater->next_in = (Bytef *)at;
	inflater->avail_in = (uInt)size;
	do {
		int status;

		if (!conn->exchange.is_inflating)
			TRY(begin_inflating(conn, *inflater->next_in));
		TRY(buffer_reserve(body, INFLATE_STEP));
		inflater->next_out = (Bytef *)body->data + body->size;
		inflater->avail_out = INFLATE_STEP;
		status = inflate(inflater, Z_SYNC_FLUSH);
		if (status != Z_OK && status != Z_STREAM_END && status != Z_BUF_ERROR)
			return -1;
		buffer_resize(body, body->size + INFLATE_STEP - inflater->avail_out);
		conn->exchange.is_inflating = status != Z_STREAM_END;
	} while (inflater->avail_in > 0 ||
		 (inflater->avail_out == 0 && conn->exchange.is_inflating));
	return 0;
}

static int on_body(http_parser *parser, const char *at, size_t size)
{
	struct connection *conn = parser->data;

	if (size == 0)
		return 0;
	TRY(conn->exchange.is_compressed ? inflate_body(conn, at, size)
					 : buffer_append(&conn->body, at, size));
	return send_body(conn, false);
}

static int on_end(http_parser *parser)
{
	struct connection *conn = parser->data;
	AUTO_BUFFER struct buffer end = { 0 };

	if (conn->is_websocket) {
		http_parser_pause(parser, 1);
		return 0;
	}
	buffer_resize(&conn->response.line, 0);
	if (is_interim(parser)) {
		conn->response.phase = MESSAGE_AWAITED;
		return 0;
	}
	if (conn->exchange.is_inflating || !message_check(&conn->response))
		return -1;
	TRY(send_body(conn, true));
	if (conn->exchange.is_chunked) {
		TRY(buffer_printf(&end, "0\r\n"));
		TRY(write_fields(conn, &end));
		TRY(send_section(conn, &end));
	}
	conn->response.phase = MESSAGE_COMPLETE;
	http_parser_pause(parser, 1);
	return 0;
}

const http_parser_settings response_settings = {
	.on_status = message_on_line,
	.on_header_field = message_on_name,
	.on_header_value = message_on_value,
	.on_headers_complete = on_head,
	.on_body = on_body,
	.on_message_complete = on_end,
};
