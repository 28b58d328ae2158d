#include "secret_proxy/message.h"

#include <strings.h>

#include "base/strlist.h"
#include "base/text/ascii.h"

#define TOKEN_BYTES ALPHANUMERIC "!#$%&'*+-.^_`|~"

_Static_assert(offsetof(struct message, parser) == 0, "a callback's parser is also its message");

int message_on_line(http_parser *parser, const char *at, size_t size)
{
	return buffer_append(&((struct message *)parser)->line, at, size);
}

int message_on_name(http_parser *parser, const char *at, size_t size)
{
	struct message *message = (struct message *)parser;

	if ((message->field_count == 0 || message->is_in_value) &&
	    !ARRAY_ADD(message->fields, message->field_count))
		return -1;
	message->is_in_value = false;
	return buffer_append(&message->fields[message->field_count - 1].name, at, size);
}

int message_on_value(http_parser *parser, const char *at, size_t size)
{
	struct message *message = (struct message *)parser;

	message->is_in_value = true;
	return message->field_count == 0
		       ? -1
		       : buffer_append(&message->fields[message->field_count - 1].value, at, size);
}

void message_drop_fields(struct message *message)
{
	for (size_t i = 0; i < message->field_count; i++) {
		buffer_release(&message->fields[i].name);
		buffer_release(&message->fields[i].value);
	}
	free(take_pointer(&message->fields));
	message->field_count = 0;
}

void message_reset(struct message *message, enum http_parser_type type)
{
	http_parser_init(&message->parser, type);
	message_drop_fields(message);
	buffer_resize(&message->line, 0);
	message->phase = MESSAGE_AWAITED;
}

static bool has_control_bytes(const struct buffer *text)
{
	for (size_t i = 0; i < text->size; i++)
		if (((unsigned char)text->data[i] < ' ' && text->data[i] != '\t') ||
		    text->data[i] == '\x7f')
			return true;
	return false;
}

bool message_check(struct message *message)
{
	for (size_t i = 0; i < message->field_count; i++) {
		const struct buffer *name = &message->fields[i].name;
		struct buffer *value = &message->fields[i].value;

		if (name->size == 0 || strspn(name->data, TOKEN_BYTES) != name->size ||
		    has_control_bytes(value))
			return false;
		while (value->size > 0 && is_one_of(value->data[value->size - 1], " \t"))
			buffer_resize(value, value->size - 1);
	}
	return !has_control_bytes(&message->line);
}

size_t message_find(const struct message *message, const char *name, const char **value)
{
	size_t count = 0;

	*value = "";
	for (size_t i = 0; i < message->field_count; i++) {
		if (field_is_any(&message->fields[i], WORDS(name))) {
			*value = buffer_text(&message->fields[i].value);
			count++;
		}
	}
	return count;
}

bool field_is_any(const struct field *field, const char *const *names)
{
	for (; *names; names++)
		if (strcasecmp(buffer_text(&field->name), *names) == 0)
			return true;
	return false;
}

bool field_is_hop_by_hop(const struct field *field)
{
	return field_is_any(field, WORDS("Connection", "Content-Length", "Proxy-Connection", "TE",
					 "Transfer-Encoding", "Upgrade"));
}

int body_append(struct buffer *out, struct slice bytes, bool is_chunked)
{
	if (bytes.size == 0)
		return 0;
	if (is_chunked)
		TRY(buffer_printf(out, "%zx\r\n", bytes.size));
	TRY(buffer_append(out, bytes.at, bytes.size));
	return is_chunked ? buffer_append(out, "\r\n", 2) : 0;
}
