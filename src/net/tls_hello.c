#include "net/tls_hello.h"

#include <string.h>

#define RECORD_HANDSHAKE 22
#define CLIENT_HELLO 1
#define VERSION_AND_RANDOM 34
#define EXTENSION_SERVER_NAME 0
#define HOST_NAME 0

/* A read past the end yields nothing and sets `is_short`, so callers check once, afterwards. */
struct reader {
	const uint8_t *at;
	size_t size;
	bool is_short;
};

static struct reader take(struct reader *from, size_t size)
{
	struct reader part = { from->at, size, from->is_short || size > from->size };

	if (part.is_short)
		part.size = from->size = 0;
	from->is_short = part.is_short;
	from->at += part.size;
	from->size -= part.size;
	return part;
}

static size_t take_number(struct reader *from, size_t width)
{
	const struct reader digits = take(from, width);
	size_t number = 0;

	for (size_t i = 0; i < digits.size; i++)
		number = number << 8 | digits.at[i];
	return number;
}

/* Takes a length of `width` bytes, and what it counts. */
static struct reader take_vector(struct reader *from, size_t width)
{
	return take(from, take_number(from, width));
}

/* Servers differ in which of several names they use, so there must be exactly one. */
static bool read_server_name(struct reader extension, struct endpoint *server)
{
	struct reader list = take_vector(&extension, 2);
	const size_t type = take_number(&list, 1);
	const struct reader name = take_vector(&list, 2);

	return !server->host[0] && type == HOST_NAME && list.size == 0 && extension.size == 0 &&
	       name.size > 0 && endpoint_parse((const char *)name.at, name.size, false, server);
}

static bool read_hello(struct reader hello, struct endpoint *server)
{
	struct reader extensions;

	take(&hello, VERSION_AND_RANDOM);
	take_vector(&hello, 1); /* the session id */
	take_vector(&hello, 2); /* cipher suites */
	take_vector(&hello, 1); /* compression methods */
	if (hello.size == 0)
		return !hello.is_short;
	extensions = take_vector(&hello, 2);
	while (extensions.size > 0) {
		const size_t type = take_number(&extensions, 2);
		const struct reader extension = take_vector(&extensions, 2);

		if (type == EXTENSION_SERVER_NAME && !read_server_name(extension, server))
			return false;
	}
	return !extensions.is_short && hello.size == 0;
}

enum tls_hello tls_hello_parse(const void *bytes, size_t size, struct endpoint *server)
{
	struct reader stream = { .at = bytes, .size = size < TLS_MAX_HELLO ? size : TLS_MAX_HELLO };
	uint8_t joined[TLS_MAX_HELLO];
	size_t joined_size = 0;

	server->host[0] = '\0';
	while (stream.size > 0) {
		struct reader record, message, hello;

		if (take_number(&stream, 1) != RECORD_HANDSHAKE)
			return TLS_HELLO_INVALID;
		take(&stream, 2); /* the version */
		record = take_vector(&stream, 2);
		if (record.is_short)
			break;
		memcpy(joined + joined_size, record.at, record.size);
		joined_size += record.size;
		message = (struct reader){ .at = joined, .size = joined_size };
		if (record.size == 0 || take_number(&message, 1) != CLIENT_HELLO)
			return TLS_HELLO_INVALID;
		hello = take_vector(&message, 3);
		if (!hello.is_short)
			return message.size == 0 && read_hello(hello, server) ? TLS_HELLO_VALID
									      : TLS_HELLO_INVALID;
	}
	return size < TLS_MAX_HELLO ? TLS_HELLO_INCOMPLETE : TLS_HELLO_INVALID;
}
