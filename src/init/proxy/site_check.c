#include "init/proxy/site_check.h"

#include <ctype.h>
#include <string.h>

#include "base/clock.h"
#include "base/io.h"
#include "base/text/slice.h"
#include "init/proxy/http.h"
#include "net/tls_hello.h"

#define HTTPS_PORT 443
#define TLS_MAJOR_VERSION 3

/* `site` is NULL if the message is invalid. */
static int refuse(struct site_check *check, const char *protocol, const struct endpoint *site)
{
	check->protocol = protocol;
	check->site = site ? *site : check->target;
	check->is_invalid = !site;
	return -1;
}

/* An address selects no site, and the host's loopback has one site under all of its names. */
static int check_name(struct site_check *check, const char *protocol, struct endpoint site)
{
	struct address address;

	site.port = check->target.port;
	if (!site.host[0] || address_parse(site.host, &address) ||
	    allow_list_has_name(check->allowed, &site) ||
	    (host_is_localhost(site.host) && host_is_localhost(check->target.host)))
		return 0;
	return refuse(check, protocol, &site);
}

static int read_at_least(struct site_check *check, size_t size)
{
	while (check->bytes->size < size)
		TRY(read_more(check->from, NEVER, check->bytes));
	return 0;
}

/*
 * A hello with Encrypted Client Hello is judged by its outer name. Browsers send a dummy one in
 * every hello, and it cannot be told from a real one.
 */
static int check_hello(struct site_check *check)
{
	const struct buffer *bytes = check->bytes;
	struct endpoint site;
	enum tls_hello hello;

	while ((hello = tls_hello_parse(bytes->data, bytes->size, &site)) == TLS_HELLO_INCOMPLETE)
		TRY(read_at_least(check, bytes->size + 1));
	return hello == TLS_HELLO_VALID ? check_name(check, "tls", site)
					: refuse(check, "tls", NULL);
}

static int pass_on(struct site_check *check, size_t size)
{
	TRY(write_all(check->to, check->bytes->data, size));
	buffer_consume(check->bytes, size);
	return 0;
}

static bool ends_in_version(struct slice line)
{
	const size_t size = strlen("HTTP/1.1");

	return line.size > size && strncasecmp(slice_end(line) - size, "HTTP/1.", size - 1) == 0;
}

/*
 * Returns whether the next line is that of an HTTP/1 request. In another protocol the client may
 * wait for an answer before it ends the line, so an unfinished one is passed on, and kept in
 * `line`.
 */
static int read_request_line(struct site_check *check, struct buffer *line)
{
	struct buffer *bytes = check->bytes;
	const char *end;

	while (!(end = memchr(bytes->data, '\n', bytes->size))) {
		if (line->size > MAX_HEAD_SIZE)
			return false;
		TRY(buffer_append(line, bytes->data, bytes->size));
		TRY(pass_on(check, bytes->size));
		TRY(read_at_least(check, 1));
	}
	TRY(buffer_append(line, bytes->data, (size_t)(end - bytes->data)));
	if (!ends_in_version(slice_trim((struct slice){ buffer_text(line), line->size })))
		return false;
	buffer_resize(line, line->size - (size_t)(end - bytes->data));
	return true;
}

static int check_head(struct site_check *check, struct buffer *head, struct proxy_request *request)
{
	struct endpoint site = { .host = "" };

	if (proxy_request_parse(head->data, head->size, request) || request->host_count > 1 ||
	    (request->host_count == 1 && request->host[0] &&
	     !endpoint_parse(request->host, strlen(request->host), false, &site)))
		return refuse(check, "http", NULL);
	/* The server may be a proxy itself, and then goes by the request line. */
	if (!allow_list_has_name(check->allowed, &request->target))
		return refuse(check, "http", &request->target);
	return request->is_connect ? 0 : check_name(check, "http", site);
}

/* `head` is the part of it that has been passed on already. */
static int copy_request(struct site_check *check, struct buffer *head)
{
	AUTO(proxy_request_release) struct proxy_request request = { .target = check->target };
	AUTO_BUFFER struct buffer unsent = { 0 };
	const size_t sent = head->size;

	TRY(buffer_append(head, check->bytes->data, check->bytes->size));
	buffer_resize(check->bytes, 0);
	if (read_head(check->from, NEVER, head, check->bytes) < 0)
		return errno == EMSGSIZE ? refuse(check, "http", NULL) : -1;
	TRY(buffer_append(&unsent, head->data + sent, head->size - sent));
	TRY(buffer_append(&unsent, "\r\n", 2));
	TRY(check_head(check, head, &request));
	TRY(write_all(check->to, unsent.data, unsent.size));
	return copy_body(&request, check->bytes, check->from, check->to);
}

int site_check_run(struct site_check *check)
{
	const struct buffer *bytes = check->bytes;

	for (;;) {
		AUTO_BUFFER struct buffer head = { 0 };
		size_t blanks;
		int is_request;

		TRY(read_at_least(check, 1));
		if (tls_is_record_type((uint8_t)bytes->data[0])) {
			if (read_at_least(check, 2) < 0)
				return 0;
			return bytes->data[1] == TLS_MAJOR_VERSION ||
					       check->target.port == HTTPS_PORT
				       ? check_hello(check)
				       : 0;
		}
		/* Servers skip these before a request. */
		if ((blanks = strspn(bytes->data, "\r\n \t")) > 0) {
			TRY(pass_on(check, blanks));
			continue;
		}
		if (!isalpha((unsigned char)bytes->data[0]))
			return 0;
		if ((is_request = read_request_line(check, &head)) <= 0)
			return is_request;
		TRY(copy_request(check, &head));
	}
}
