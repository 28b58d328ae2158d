#include "base/text/decoder.h"

#include <stdint.h>
#include <string.h>

#define LONGEST_BOM 4

struct encoding {
	const char *name;
	const char *bom;
	size_t unit; /* the size of a code unit, and so of the byte order mark */
};

static const struct encoding *declared_encoding(const char *bytes, size_t size)
{
	/* UTF-32LE comes first, because its mark starts with that of UTF-16LE. */
	static const struct encoding encodings[] = {
		{ "UTF-32LE", "\xff\xfe\0\0", 4 },
		{ "UTF-32BE", "\0\0\xfe\xff", 4 },
		{ "UTF-16LE", "\xff\xfe", 2 },
		{ "UTF-16BE", "\xfe\xff", 2 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(encodings); i++)
		if (size >= encodings[i].unit &&
		    memcmp(bytes, encodings[i].bom, encodings[i].unit) == 0)
			return &encodings[i];
	return NULL;
}

bool text_needs_decoding(const char *bytes, size_t size)
{
	return declared_encoding(bytes, size) != NULL;
}

static int start(struct text_decoder *decoder)
{
	const struct encoding *encoding =
		declared_encoding(buffer_text(&decoder->pending), decoder->pending.size);

	if (encoding) {
		decoder->converter = iconv_open("UTF-8", encoding->name);
		if ((intptr_t)decoder->converter == -1)
			return -1;
	}
	decoder->encoding = encoding;
	decoder->has_started = true;
	return 0;
}

/* An incomplete character stays pending, unless no more input will come. */
static int convert(struct text_decoder *decoder, bool is_last, struct buffer *out)
{
	const size_t unit = decoder->encoding->unit;
	size_t left = decoder->pending.size, room = 2 * left;
	char *from = decoder->pending.data, *to;

	TRY(buffer_reserve(out, room));
	to = out->data + out->size;
	while (left > 0 && iconv(decoder->converter, &from, &left, &to, &room) == (size_t)-1 &&
	       (errno == EILSEQ || is_last)) {
		const size_t skipped = left < unit ? left : unit;

		decoder->has_invalid_input = true;
		*to++ = '\xff';
		room--;
		from += skipped;
		left -= skipped;
	}
	buffer_resize(out, (size_t)(to - out->data));
	buffer_consume(&decoder->pending, decoder->pending.size - left);
	return 0;
}

int text_decode(struct text_decoder *decoder, const char *bytes, size_t size, bool is_last,
		struct buffer *out)
{
	struct buffer *pending = &decoder->pending;

	TRY(buffer_append(pending, bytes, size));
	if (!decoder->has_started && pending->size < LONGEST_BOM && !is_last)
		return 0;
	if (!decoder->has_started)
		TRY(start(decoder));
	if (decoder->encoding)
		return convert(decoder, is_last, out);
	TRY(buffer_append(out, pending->data, pending->size));
	buffer_resize(pending, 0);
	return 0;
}

void text_decoder_release(struct text_decoder *decoder)
{
	if (decoder->encoding)
		iconv_close(decoder->converter);
	buffer_release(&decoder->pending);
}
