#include "init/proxy/http.h"

#include <poll.h>
#include <string.h>
#include <strings.h>

#include "base/clock.h"
#include "base/io.h"
#include "init/proxy/value_watch.h"

#define TOKEN "!#$%&'*+-.^_`|~0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define READ_SIZE (64U << 10)

int read_more(int fd, uint64_t deadline, struct buffer *bytes)
{
	ssize_t got;

	TRY(wait_for_fd(fd, POLLIN, deadline));
	got = read_append(fd, READ_SIZE, bytes);
	if (got > 0)
		value_watch_see(fd, bytes->data + bytes->size - got, (size_t)got);
	if (got == 0)
		errno = EPIPE;
	return got > 0 || errno == EAGAIN ? 0 : -1;
}

int read_head(int fd, uint64_t deadline, struct buffer *head, struct buffer *rest)
{
	for (size_t at = 0;; at++) {
		while (at == head->size)
			TRY(read_more(fd, deadline, head));
		if (at == MAX_HEAD_SIZE) {
			errno = EMSGSIZE;
			return -1;
		}
		if (at >= 2 && head->data[at] == '\n' &&
		    head->data[at - 1 - (head->data[at - 1] == '\r')] == '\n') {
			TRY(buffer_append(rest, head->data + at + 1, head->size - at - 1));
			buffer_resize(head, at - (head->data[at - 1] == '\r'));
			return 0;
		}
	}
}

/* Returns NULL for a line with a control character, which a server might take for a line end. */
static char *next_line(char **rest)
{
	char *line = strsep(rest, "\n");
	size_t size = line ? strlen(line) : 0;

	if (size > 0 && line[size - 1] == '\r')
		line[--size] = '\0';
	for (size_t i = 0; i < size; i++)
		if (((unsigned char)line[i] < ' ' && line[i] != '\t') || line[i] == 0x7f)
			return NULL;
	return line;
}

static const char *parse_request_line(char *line, struct proxy_request *request)
{
	const char *target;
	struct url url;

	request->method = strsep(&line, " ");
	target = strsep(&line, " ");
	request->version = line;
	if (!line || !request->method[0] || request->method[strspn(request->method, TOKEN)] ||
	    strchr(target, '\t') ||
	    (strcmp(line, "HTTP/1.1") != 0 && strcmp(line, "HTTP/1.0") != 0))
		return "this is not an HTTP/1 request";
	request->is_connect = strcmp(request->method, "CONNECT") == 0;
	if (request->is_connect)
		return endpoint_parse(target, strlen(target), false, &request->target) &&
				       request->target.port
			       ? NULL
			       : "CONNECT needs HOST:PORT";
	if (request->target.port && (target[0] == '/' || strcmp(target, "*") == 0)) {
		request->path = target;
		return NULL;
	}
	if (!url_parse(target, &url) || !strchr("/?", url.rest[0]))
		return "a proxy needs a whole http:// URL";
	request->target = url.endpoint;
	request->path = url.rest;
	return url.is_secure ? "an https:// URL needs CONNECT" : NULL;
}

/* The connection serves one request, to the host that was checked, whatever the client says. */
static bool is_dropped(const char *name)
{
	static const char *const names[] = { "Host",	"Connection",	    "Keep-Alive",
					     "Upgrade", "Proxy-Connection", "Proxy-Authorization" };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (strcasecmp(name, names[i]) == 0)
			return true;
	return false;
}

/* A body whose end could be read in two ways could hide a second request. */
static const char *parse_framing(const char *name, const char *value, bool *has_framing,
				 struct proxy_request *request)
{
	const bool is_length = strcasecmp(name, "Content-Length") == 0;
	const size_t digits = strspn(value, "0123456789");

	if (!is_length && strcasecmp(name, "Transfer-Encoding") != 0)
		return NULL;
	if (*has_framing)
		return "the body's length is given twice";
	*has_framing = true;
	request->is_chunked = !is_length;
	if (!is_length)
		return strcasecmp(value, "chunked") == 0 &&
				       strcmp(request->version, "HTTP/1.1") == 0
			       ? NULL
			       : "the only transfer encoding is chunked, in HTTP/1.1";
	request->body_size = strtoull(value, NULL, 10);
	return digits > 0 && digits <= 18 && !value[digits] ? NULL
							    : "Content-Length is not a number";
}

const char *proxy_request_parse(char *head, size_t size, struct proxy_request *request)
{
	char *line = strlen(head) == size ? next_line(&head) : NULL;
	const char *problem =
		line ? parse_request_line(line, request) : "this is not an HTTP/1 request";
	bool has_framing = false;

	while (!problem && head && head[0]) {
		char *value = line = next_line(&head);
		size_t length;

		if (!line || !line[0] || line[0] == ':' || line[strspn(line, TOKEN)] != ':')
			return "a header is malformed";
		strsep(&value, ":");
		value += strspn(value, " \t");
		for (length = strlen(value); length > 0 && strchr(" \t", value[length - 1]);
		     length--)
			value[length - 1] = '\0';
		if (strcasecmp(line, "Host") == 0) {
			request->host = value;
			request->host_count++;
		}
		problem = parse_framing(line, value, &has_framing, request);
		if (!is_dropped(line) &&
		    buffer_printf(&request->headers, "%s: %s\r\n", line, value) < 0)
			return "out of memory";
	}
	return problem;
}

int proxy_request_format(const struct proxy_request *request, const char *login, struct buffer *out)
{
	struct endpoint authority = request->target;
	struct endpoint_text host;

	if (!request->is_connect && authority.port == 80)
		authority.port = 0;
	host = endpoint_format(&authority);
	if (request->is_connect)
		return buffer_printf(out, "CONNECT %s HTTP/1.1\r\nHost: %s\r\n%s\r\n", host.text,
				     host.text, login ? login : "");
	return buffer_printf(out, "%s %s%s%s%s %s\r\nHost: %s\r\nConnection: close\r\n%s%s\r\n",
			     request->method, login ? "http://" : "", login ? host.text : "",
			     request->path[0] == '/' ? "" : "/", request->path, request->version,
			     host.text, login ? login : "", buffer_text(&request->headers));
}

struct body {
	struct buffer *bytes;
	size_t used;
	int from;
	int to;
};

static int refill(struct body *body)
{
	buffer_consume(body->bytes, body->used);
	body->used = 0;
	return read_more(body->from, NEVER, body->bytes);
}

static int copy_exactly(struct body *body, uint64_t size)
{
	while (size > 0) {
		size_t piece = body->bytes->size - body->used;

		if (piece > size)
			piece = (size_t)size;
		TRY(piece > 0 ? write_all(body->to, body->bytes->data + body->used, piece)
			      : refill(body));
		body->used += piece;
		size -= piece;
	}
	return 0;
}

/* The line is valid until the next read. */
static const char *take_line(struct body *body)
{
	for (;;) {
		size_t waiting = body->bytes->size - body->used;
		char *line = body->bytes->data + body->used;
		char *end = waiting > 0 ? memchr(line, '\n', waiting) : NULL;

		if (end) {
			body->used += (size_t)(end - line) + 1;
			end[end > line && end[-1] == '\r' ? -1 : 0] = '\0';
			return line;
		}
		if (waiting > MAX_HEAD_SIZE || refill(body) < 0)
			return NULL;
	}
}

/* The framing is written afresh, without extensions or trailers, so that it has one meaning. */
static int copy_chunks(struct body *body)
{
	for (;;) {
		const char *line = take_line(body);
		size_t digits = line ? strspn(line, "0123456789abcdefABCDEF") : 0;
		AUTO_BUFFER struct buffer start = { 0 };
		unsigned long long size;

		if (digits == 0 || digits > 15 || !strchr("; \t", line[digits]))
			return -1;
		size = strtoull(line, NULL, 16);
		TRY(buffer_printf(&start, "%llx\r\n", size));
		TRY(write_all(body->to, start.data, start.size));
		TRY(copy_exactly(body, size));
		if (size > 0 && (!(line = take_line(body)) || line[0]))
			return -1;
		while (size == 0 && (line = take_line(body)) && line[0])
			continue;
		TRY(write_all(body->to, "\r\n", 2));
		if (size == 0)
			return 0;
	}
}

int copy_body(const struct proxy_request *request, struct buffer *early, int from, int to)
{
	struct body body = { early, 0, from, to };

	TRY(buffer_reserve(early, 0));
	TRY(request->is_chunked ? copy_chunks(&body) : copy_exactly(&body, request->body_size));
	buffer_consume(early, body.used);
	return 0;
}
