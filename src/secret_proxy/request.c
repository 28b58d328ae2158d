/* Passes a request on to the server, with the values in place of the placeholders in its headers.
 */
#include <inttypes.h>
#include <stdio.h>
#include <strings.h>

#include "base/clock.h"
#include "base/text/base64.h"
#include "proto/request.h"
#include "secret_proxy/connection.h"

#define BASIC "Basic "

static bool is_local(const struct connection *conn)
{
	return conn->handoff.is_loopback && is_loopback_name(conn->handoff.target.host);
}

/* A direct connection does not show which of loopback's names the workload used. */
static bool names_target(const struct connection *conn, const struct endpoint *named)
{
	const struct endpoint *target = &conn->handoff.target;

	return (named->port == 0 || named->port == target->port) &&
	       (strcmp(named->host, target->host) == 0 ||
		(is_local(conn) && is_loopback_name(named->host)));
}

/* A server with many sites chooses by the Host header, or by the host of an absolute URL. */
static bool is_for_target(const struct connection *conn)
{
	const char *path = buffer_text(&conn->request.line);
	struct endpoint named;
	const char *host;
	struct url url;

	if (message_find(&conn->request, "Host", &host) != 1 ||
	    !endpoint_parse(host, strlen(host), false, &named) || !names_target(conn, &named))
		return false;
	return path[0] == '/' || strcmp(path, "*") == 0 ||
	       (!conn->workload.ssl && url_parse(path, &url) && !url.login &&
		(url.rest[0] == '/' || !url.rest[0]) && names_target(conn, &url.endpoint));
}

static int check_request(struct connection *conn)
{
	struct message *request = &conn->request;
	const http_parser *parser = &request->parser;
	const char *coding;
	const size_t codings = message_find(request, "Transfer-Encoding", &coding);

	if (!message_check(request) || parser->http_major != 1 || parser->method == HTTP_CONNECT)
		return connection_fail(conn, 400, "the request is not plain HTTP/1");
	if (codings > 0 && (codings > 1 || strcasecmp(coding, "chunked") != 0 ||
			    parser->http_minor == 0 || !(parser->flags & F_CHUNKED)))
		return connection_fail(conn, 400, "the request's Transfer-Encoding is ambiguous");
	if (!is_for_target(conn))
		return connection_fail(conn, 421, "the request names another host than %s",
				       endpoint_format(&conn->handoff.target).text);
	return 0;
}

/* Returns whether there was any placeholder. */
static int replace_placeholders(struct buffer *text, const struct bound_secret *secret)
{
	AUTO_BUFFER struct buffer replaced = { 0 };
	struct slice rest = { buffer_text(text), text->size };

	if (!slice_find(rest, secret->placeholder))
		return false;
	while (slice_find(rest, secret->placeholder)) {
		TRY(buffer_append(&replaced, rest.at,
				  slice_before(rest, secret->placeholder).size));
		TRY(buffer_append(&replaced, secret->value, strlen(secret->value)));
		slice_skip_past(&rest, secret->placeholder);
	}
	TRY(buffer_append(&replaced, rest.at, rest.size));
	buffer_resize(text, 0);
	TRY(buffer_append(text, replaced.data, replaced.size));
	return true;
}

static int replace_in_login(struct scrubber *scrubber, struct buffer *value,
			    const struct bound_secret *secret)
{
	AUTO_BUFFER struct buffer login = { 0 };
	AUTO_BUFFER struct buffer encoded = { 0 };
	const char *sent = value->data;
	int count;

	if (!sent || strncasecmp(sent, BASIC, strlen(BASIC)) != 0)
		return false;
	sent += strlen(BASIC);
	if (base64_decode(sent, strlen(sent), &login) < 0)
		return false;
	count = replace_placeholders(&login, secret);
	if (count <= 0)
		return count;
	TRY(base64_encode(login.data, login.size, &encoded));
	TRY(scrubber_add_login(scrubber, encoded.data, sent));
	buffer_resize(value, strlen(BASIC));
	TRY(buffer_append(value, encoded.data, encoded.size));
	return true;
}

static int record_use(struct connection *conn, const char *name)
{
	struct secret_use use = { .is_tls = conn->workload.ssl != NULL };
	AUTO_INBOX struct inbox inbox = { 0 };
	struct frame answer;

	snprintf(use.name, sizeof(use.name), "%s", name);
	if (frame_send(conn->control, FRAME_EVENT, secret_use_codec, &use) < 0 ||
	    inbox_wait(&inbox, conn->control, NEVER, &answer) < 0 || answer.type != FRAME_DONE)
		return connection_fail(conn, 503, "the use of %s cannot be recorded", name);
	return 0;
}

/* Range would let the workload fetch an echoed value in pieces too small to recognize. */
static bool is_passed_on(const struct field *field)
{
	return !field_is_hop_by_hop(field) &&
	       !field_is_any(field, WORDS("Accept-Encoding", "HTTP2-Settings", "If-Range", "Range",
					  "Request-Range", "Sec-WebSocket-Extensions", "Trailer"));
}

static int insert_secret(struct connection *conn, const struct bound_secret *secret)
{
	bool is_used = false;

	for (size_t i = 0; i < conn->request.field_count; i++) {
		struct field *field = &conn->request.fields[i];
		int count;

		if (!is_passed_on(field) || field_is_any(field, WORDS("Host")))
			continue;
		TRY(count = replace_placeholders(&field->value, secret));
		if (count == 0)
			TRY(count = replace_in_login(&conn->proxy->scrubber, &field->value,
						     secret));
		is_used |= count > 0;
	}
	return is_used ? record_use(conn, secret->name) : 0;
}

static int write_head(const struct connection *conn, struct buffer *out)
{
	const struct message *request = &conn->request;
	const http_parser *parser = &request->parser;

	TRY(buffer_printf(out, "%s %s HTTP/1.%d\r\n", http_method_str(parser->method),
			  buffer_text(&request->line), parser->http_minor > 0));
	for (const struct field *field = request->fields;
	     field < request->fields + request->field_count; field++)
		if (is_passed_on(field))
			TRY(buffer_printf(out, "%s: %s\r\n", field->name.data,
					  buffer_text(&field->value)));
	if (parser->flags & F_CHUNKED)
		TRY(buffer_printf(out, "Transfer-Encoding: chunked\r\n"));
	else if (parser->flags & F_CONTENTLENGTH)
		TRY(buffer_printf(out, "Content-Length: %" PRIu64 "\r\n", parser->content_length));
	if (conn->exchange.asks_for_websocket)
		TRY(buffer_printf(out, "Connection: Upgrade\r\nUpgrade: websocket\r\n"));
	else if (conn->exchange.is_last)
		TRY(buffer_printf(out, "Connection: close\r\n"));
	/* The size of a compressed echo would tell how much of a guess is right. */
	return buffer_printf(out, "Accept-Encoding: identity\r\n\r\n");
}

static int on_head(http_parser *parser)
{
	struct connection *conn = parser->data;
	const struct bound_secrets *secrets = &conn->proxy->config.secrets;
	const char *protocol;

	TRY(check_request(conn));
	message_find(&conn->request, "Upgrade", &protocol);
	conn->exchange.asks_for_websocket =
		parser->upgrade && strcasecmp(protocol, "websocket") == 0;
	conn->exchange.is_last = parser->http_minor == 0 || !http_should_keep_alive(parser);
	parser->upgrade = 0;
	for (size_t i = 0; i < secrets->count && (conn->server.ssl || is_local(conn)); i++)
		if (bound_hosts_have(&secrets->items[i].hosts, &conn->handoff.target))
			TRY(insert_secret(conn, &secrets->items[i]));
	conn->request.phase = MESSAGE_IN_BODY;
	return write_head(conn, &conn->server.output);
}

static int on_body(http_parser *parser, const char *at, size_t size)
{
	struct connection *conn = parser->data;

	return body_append(&conn->server.output, (struct slice){ at, size },
			   parser->flags & F_CHUNKED);
}

/* Trailers are dropped, since some servers would merge them into the headers that were checked. */
static int on_end(http_parser *parser)
{
	struct connection *conn = parser->data;

	conn->request.phase = MESSAGE_COMPLETE;
	http_parser_pause(parser, 1);
	return parser->flags & F_CHUNKED ? buffer_printf(&conn->server.output, "0\r\n\r\n") : 0;
}

const http_parser_settings request_settings = {
	.on_url = message_on_line,
	.on_header_field = message_on_name,
	.on_header_value = message_on_value,
	.on_headers_complete = on_head,
	.on_body = on_body,
	.on_message_complete = on_end,
};
