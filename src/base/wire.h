/*
 * The encoding of messages: little-endian numbers, and strings and arrays with a count in front.
 *
 * One codec function describes a structure, field by field. The same function encodes it, decodes
 * it and frees it, so the three cannot disagree.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/buffer.h"
#include "base/strlist.h"

struct wire;
typedef void wire_codec(struct wire *wire, void *object);

/* Appends to `out`. A NULL codec is an empty message. */
int wire_encode(wire_codec *codec, const void *object, struct buffer *out);
/*
 * The bytes must hold exactly the codec's fields. `object` must be zeroed. After a failure (EPROTO
 * or ENOMEM) there is nothing to free. A NULL codec accepts any message.
 */
int wire_decode(wire_codec *codec, void *object, const void *bytes, size_t size);
/*
 * Decodes what another version may have written, such as a file. It ignores fields that it does not
 * know, and reads missing ones as zero. Such a format may therefore gain fields, but only at the
 * end of a message, of a nested structure or of an array's element.
 */
int wire_decode_stored(wire_codec *codec, void *object, const void *bytes, size_t size);
void wire_free(wire_codec *codec, void *object);
/* Defines a function for AUTO() that frees what a codec has decoded. */
#define DEFINE_WIRE_RELEASE(name, type, codec)            \
	static inline void name(__typeof__(type) *object) \
	{                                                 \
		wire_free(codec, object);                 \
	}
/* Makes a deep copy of `from` in `object`, which must be zeroed. */
int wire_copy(wire_codec *codec, void *object, const void *from);

void wire_bool(struct wire *wire, bool *value);
void wire_u32(struct wire *wire, uint32_t *value);
void wire_i32(struct wire *wire, int32_t *value);
void wire_u64(struct wire *wire, uint64_t *value);
void wire_i64(struct wire *wire, int64_t *value);
/* The string may be NULL. */
void wire_string(struct wire *wire, char **text);
/* Handles a string in a fixed array of `size` bytes. Decoding truncates it to fit. */
void wire_text(struct wire *wire, char *text, size_t size);
void wire_buffer(struct wire *wire, struct buffer *buffer);
void wire_strlist(struct wire *wire, struct strlist *list);
void wire_nested(struct wire *wire, wire_codec *codec, void *object);
/* `items` points to an array that ARRAY_ADD grows. */
void wire_array(struct wire *wire, wire_codec *codec, void *items, size_t *count, size_t item_size);
#define WIRE_ARRAY(wire, codec, items, count) \
	wire_array(wire, codec, &(items), &(count), sizeof(*(items)))
