/*
 * What requests and responses share. The proxy never passes a head on as it came: it writes a new
 * one from the parsed fields, with its own framing, so no peer can read it in another way.
 */
#pragma once

#include <http_parser.h>

#include "base/buffer.h"
#include "base/text/slice.h"

struct field {
	struct buffer name;
	struct buffer value;
};

struct message {
	http_parser parser;   /* its `data` is the connection */
	struct buffer line;   /* a request's target, or a response's reason */
	struct field *fields; /* the headers, and later the trailers */
	size_t field_count;
	bool is_in_value;
	enum { MESSAGE_AWAITED, MESSAGE_IN_BODY, MESSAGE_COMPLETE } phase;
};

/* The callbacks of http_parser_settings that fill in `line` and `fields`. */
int message_on_line(http_parser *parser, const char *at, size_t size);
int message_on_name(http_parser *parser, const char *at, size_t size);
int message_on_value(http_parser *parser, const char *at, size_t size);

/* Prepares for the next message. */
void message_reset(struct message *message, enum http_parser_type type);
void message_drop_fields(struct message *message);
/* Trims the values. Returns false if the line or a field has a byte that HTTP does not allow. */
bool message_check(struct message *message);
/* Returns how many fields have that name, and stores the last one's value, or "". */
size_t message_find(const struct message *message, const char *name, const char **value);

/* `names` ends with NULL. */
bool field_is_any(const struct field *field, const char *const *names);
/* Whether the field is about framing or about this connection, and so is not passed on. */
bool field_is_hop_by_hop(const struct field *field);
/* Appends body bytes, as one chunk if `is_chunked`. */
int body_append(struct buffer *out, struct slice bytes, bool is_chunked);
