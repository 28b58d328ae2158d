#include "base/wire.h"

#include <endian.h>
#include <string.h>

struct wire {
	enum { ENCODE, DECODE, FREE } mode;
	int failure; /* the first errno */
	struct buffer *out;
	const char *in;
	size_t left;
	bool is_stored;
};

static void fail(struct wire *wire, int cause)
{
	if (!wire->failure)
		wire->failure = cause;
	wire->left = 0;
}

static void put(struct wire *wire, const void *bytes, size_t size)
{
	if (!wire->failure && buffer_append(wire->out, bytes, size) < 0)
		fail(wire, ENOMEM);
}

static const char *get(struct wire *wire, size_t size)
{
	const char *bytes = wire->in;

	if (size > wire->left) {
		fail(wire, EPROTO);
		return NULL;
	}
	wire->in += size;
	wire->left -= size;
	return bytes;
}

static void put_number(struct wire *wire, uint64_t value, size_t size)
{
	value = htole64(value);
	put(wire, &value, size);
}

static uint64_t get_number(struct wire *wire, size_t size)
{
	const char *bytes = wire->is_stored && wire->left == 0 ? NULL : get(wire, size);
	uint64_t value = 0;

	if (bytes)
		memcpy(&value, bytes, size);
	return le64toh(value);
}

void wire_bool(struct wire *wire, bool *value)
{
	if (wire->mode == ENCODE)
		put_number(wire, *value, 1);
	else if (wire->mode == DECODE)
		*value = get_number(wire, 1) != 0;
}

void wire_u32(struct wire *wire, uint32_t *value)
{
	if (wire->mode == ENCODE)
		put_number(wire, *value, sizeof(*value));
	else if (wire->mode == DECODE)
		*value = (uint32_t)get_number(wire, sizeof(*value));
}

void wire_u64(struct wire *wire, uint64_t *value)
{
	if (wire->mode == ENCODE)
		put_number(wire, *value, sizeof(*value));
	else if (wire->mode == DECODE)
		*value = get_number(wire, sizeof(*value));
}

void wire_i32(struct wire *wire, int32_t *value)
{
	wire_u32(wire, (uint32_t *)value);
}

void wire_i64(struct wire *wire, int64_t *value)
{
	wire_u64(wire, (uint64_t *)value);
}

/* A string is encoded with its NUL, so that a size of 0 can mean NULL. */
static void put_string(struct wire *wire, const char *text)
{
	size_t size = text ? strlen(text) + 1 : 0;

	put_number(wire, size, 4);
	put(wire, text, size);
}

static const char *get_string(struct wire *wire)
{
	size_t size = get_number(wire, 4);
	const char *text = size > 0 ? get(wire, size) : NULL;

	if (text && strnlen(text, size) != size - 1) {
		fail(wire, EPROTO);
		return NULL;
	}
	return text;
}

void wire_string(struct wire *wire, char **text)
{
	if (wire->mode == ENCODE) {
		put_string(wire, *text);
	} else if (wire->mode == DECODE) {
		const char *found = get_string(wire);

		*text = found ? strdup(found) : NULL;
		if (found && !*text)
			fail(wire, ENOMEM);
	} else {
		free(take_pointer(text));
	}
}

void wire_text(struct wire *wire, char *text, size_t size)
{
	if (wire->mode == ENCODE) {
		put_string(wire, text);
	} else if (wire->mode == DECODE) {
		const char *found = get_string(wire);
		size_t length = found ? strnlen(found, size - 1) : 0;

		memcpy(text, found ? found : "", length);
		text[length] = '\0';
	}
}

void wire_buffer(struct wire *wire, struct buffer *buffer)
{
	if (wire->mode == ENCODE) {
		put_number(wire, buffer->size, 4);
		put(wire, buffer->data, buffer->size);
	} else if (wire->mode == DECODE) {
		size_t size = get_number(wire, 4);
		const char *bytes = size > 0 ? get(wire, size) : NULL;

		if (bytes && buffer_append(buffer, bytes, size) < 0)
			fail(wire, ENOMEM);
	} else {
		buffer_release(buffer);
	}
}

void wire_strlist(struct wire *wire, struct strlist *list)
{
	if (wire->mode == ENCODE) {
		put_number(wire, list->count, 4);
		for (size_t i = 0; i < list->count; i++)
			put_string(wire, list->items[i]);
	} else if (wire->mode == DECODE) {
		for (size_t n = get_number(wire, 4); n > 0 && !wire->failure; n--) {
			const char *text = get_string(wire);

			if (!text || strlist_add(list, text) < 0)
				fail(wire, text ? ENOMEM : EPROTO);
		}
	} else {
		strlist_release(list);
	}
}

static void get_fields(struct wire *wire, wire_codec *codec, void *object)
{
	codec(wire, object);
	if (wire->left > 0 && !wire->is_stored)
		fail(wire, EPROTO);
}

void wire_nested(struct wire *wire, wire_codec *codec, void *object)
{
	if (wire->mode == ENCODE) {
		size_t start = wire->out->size;
		uint32_t size;

		put_number(wire, 0, sizeof(size));
		codec(wire, object);
		size = htole32((uint32_t)(wire->out->size - start - sizeof(size)));
		if (!wire->failure)
			memcpy(wire->out->data + start, &size, sizeof(size));
	} else if (wire->mode == DECODE) {
		struct wire inner = { .mode = DECODE,
				      .left = get_number(wire, 4),
				      .is_stored = wire->is_stored };

		inner.in = get(wire, inner.left);
		if (inner.in)
			get_fields(&inner, codec, object);
		if (inner.failure)
			fail(wire, inner.failure);
	} else {
		codec(wire, object);
	}
}

static void get_array(struct wire *wire, wire_codec *codec, void *items, size_t *count,
		      size_t item_size)
{
	for (size_t n = get_number(wire, 4); n > 0 && !wire->failure; n--) {
		/*
		 * Allocate only for elements that are present, so a false count cannot exhaust
		 * memory.
		 */
		void *item = wire->left > 0 ? array_grow(items, count, item_size) : NULL;

		if (item)
			wire_nested(wire, codec, item);
		else
			fail(wire, wire->left > 0 ? ENOMEM : EPROTO);
	}
}

void wire_array(struct wire *wire, wire_codec *codec, void *items, size_t *count, size_t item_size)
{
	if (wire->mode == DECODE) {
		get_array(wire, codec, items, count, item_size);
		return;
	}
	if (wire->mode == ENCODE)
		put_number(wire, *count, 4);
	for (size_t i = 0; i < *count; i++)
		wire_nested(wire, codec, *(char **)items + i * item_size);
	if (wire->mode == FREE) {
		free(take_pointer(items));
		*count = 0;
	}
}

int wire_encode(wire_codec *codec, const void *object, struct buffer *out)
{
	struct wire wire = { .mode = ENCODE, .out = out };

	if (codec)
		codec(&wire, (void *)object);
	errno = wire.failure;
	return wire.failure ? -1 : 0;
}

static int decode(wire_codec *codec, void *object, const void *bytes, size_t size, bool is_stored)
{
	struct wire wire = {
		.mode = DECODE, .in = bytes ? bytes : "", .left = size, .is_stored = is_stored
	};

	if (codec)
		get_fields(&wire, codec, object);
	if (!wire.failure)
		return 0;
	wire_free(codec, object);
	errno = wire.failure;
	return -1;
}

int wire_decode(wire_codec *codec, void *object, const void *bytes, size_t size)
{
	return decode(codec, object, bytes, size, false);
}

int wire_decode_stored(wire_codec *codec, void *object, const void *bytes, size_t size)
{
	return decode(codec, object, bytes, size, true);
}

void wire_free(wire_codec *codec, void *object)
{
	struct wire wire = { .mode = FREE };

	codec(&wire, object);
}

int wire_copy(wire_codec *codec, void *object, const void *from)
{
	AUTO_BUFFER struct buffer bytes = { 0 };

	TRY(wire_encode(codec, from, &bytes));
	return wire_decode(codec, object, bytes.data, bytes.size);
}
