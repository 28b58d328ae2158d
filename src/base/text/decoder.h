/*
 * Converts a user's text to UTF-8 as it arrives. This is the only code that knows other encodings.
 * Text is UTF-8 unless its byte order mark declares UTF-16, which PowerShell and Notepad write, or
 * UTF-32. Nothing is guessed from the content.
 */
#pragma once

#include <iconv.h>
#include <stdbool.h>

#include "base/buffer.h"

#define SAVE_AS_UTF8_HINT "save it as UTF-8; UTF-16 is read only if it has a byte order mark"

/* A zeroed decoder is ready. */
struct text_decoder {
	const struct encoding *encoding; /* NULL for UTF-8 */
	iconv_t converter;
	struct buffer pending;
	bool has_started;
	bool has_invalid_input;
};

#define AUTO_TEXT_DECODER AUTO(text_decoder_release)

/*
 * Appends to `out`, with the byte order mark converted like any character. UTF-8 is copied without
 * validation. Invalid UTF-16 or UTF-32 becomes an invalid UTF-8 byte, so that it spoils only its
 * own line, and sets `has_invalid_input`.
 */
int text_decode(struct text_decoder *decoder, const char *bytes, size_t size, bool is_last,
		struct buffer *out);
void text_decoder_release(struct text_decoder *decoder);

/* Returns whether `bytes` start with the byte order mark of UTF-16 or UTF-32. */
bool text_needs_decoding(const char *bytes, size_t size);
