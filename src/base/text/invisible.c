#include "base/text/invisible.h"

#include <string.h>

#include "base/cleanup.h"
#include "base/text/utf8.h"

bool is_invisible(uint32_t code)
{
	static const uint32_t ranges[][2] = {
		{ 0x0000, 0x001f },   /* C0 controls */
		{ 0x007f, 0x00a0 },   /* DEL, C1 controls, no-break space */
		{ 0x00ad, 0x00ad },   /* soft hyphen */
		{ 0x034f, 0x034f },   /* grapheme joiner */
		{ 0x0600, 0x0605 },   /* Arabic number signs */
		{ 0x061c, 0x061c },   /* Arabic letter mark */
		{ 0x06dd, 0x06dd },   /* Arabic end of ayah */
		{ 0x070f, 0x070f },   /* Syriac abbreviation mark */
		{ 0x0890, 0x0891 },   /* Arabic currency marks */
		{ 0x08e2, 0x08e2 },   /* Arabic disputed end of ayah */
		{ 0x115f, 0x1160 },   /* Hangul fillers */
		{ 0x1680, 0x1680 },   /* Ogham space */
		{ 0x17b4, 0x17b5 },   /* Khmer inherent vowels */
		{ 0x180b, 0x180f },   /* Mongolian selectors */
		{ 0x2000, 0x200f },   /* spaces, joiners, direction marks */
		{ 0x2028, 0x202f },   /* line separators, overrides, narrow space */
		{ 0x205f, 0x206f },   /* invisible operators, isolates */
		{ 0x2800, 0x2800 },   /* blank braille pattern */
		{ 0x3000, 0x3000 },   /* ideographic space */
		{ 0x3164, 0x3164 },   /* Hangul filler */
		{ 0xfdd0, 0xfdef },   /* noncharacters */
		{ 0xfe00, 0xfe0f },   /* variation selectors */
		{ 0xfeff, 0xfeff },   /* byte order mark */
		{ 0xffa0, 0xffa0 },   /* half-width Hangul filler */
		{ 0xfff0, 0xfffb },   /* annotation marks */
		{ 0x110bd, 0x110bd }, /* Kaithi number sign */
		{ 0x110cd, 0x110cd }, /* Kaithi number sign above */
		{ 0x13430, 0x1343f }, /* hieroglyph format controls */
		{ 0x1bca0, 0x1bca3 }, /* shorthand format controls */
		{ 0x1d173, 0x1d17a }, /* musical beams and phrases */
		{ 0xe0000, 0xe0fff }, /* tags and selectors, which models read and people do not */
	};

	for (size_t i = 0; i < ARRAY_SIZE(ranges) && code >= ranges[i][0]; i++)
		if (code <= ranges[i][1])
			return true;
	return (code & 0xfffe) == 0xfffe; /* each plane ends in two noncharacters */
}

struct escaped_char escape_invisible(uint32_t code, bool is_byte)
{
	struct escaped_char escaped = { { '\\', (char)(code == '\n'   ? 'n'
						       : code == '\r' ? 'r'
								      : 't') } };

	if (code != '\n' && code != '\r' && code != '\t')
		snprintf(escaped.text, sizeof(escaped.text),
			 is_byte || code < 0x80 ? "\\x%02x"
			 : code < 0x10000	? "\\u%04x"
						: "\\U%08x",
			 code);
	return escaped;
}

/*
 * Returns whether `text` would look like such an escape after a backslash. Backslashes are doubled
 * only there and before a real escape. With `has_lines`, \n and \t are not escapes.
 */
static bool looks_escaped(const char *text, const char *end, bool has_lines)
{
	const char first = (char)(text < end ? *text++ : '\0');
	size_t digits = first == 'x' ? 2 : first == 'u' ? 4 : first == 'U' ? 8 : 0;

	if (digits == 0)
		return first == 'r' || (!has_lines && (first == 'n' || first == 't'));
	while (digits > 0 && text < end && *text && strchr("0123456789abcdef", *text))
		digits--, text++;
	return digits == 0;
}

static void put(const struct text_sink *sink, const char *text)
{
	sink->write(sink->context, text, strlen(text));
}

static const char *markup_escape(const struct text_sink *sink, const char *start, const char *at)
{
	return sink->escape_markup ? sink->escape_markup(start, at) : NULL;
}

static bool is_crlf(const char *at, const char *end)
{
	return *at == '\r' && at + 1 < end && at[1] == '\n';
}

void text_escape(const struct text_sink *sink, const char *text, size_t size, bool has_lines)
{
	const char *pending = text, *end = text + size;
	size_t step, backslashes = 0;

	for (const char *at = text; at < end; at += step) {
		uint32_t code;
		const int decoded = utf8_decode(at, (size_t)(end - at), &code);
		const bool is_byte = decoded < 0;
		const bool is_layout = has_lines && (*at == '\t' || *at == '\n');
		const char *escaped =
			has_lines && is_crlf(at, end) ? "" : markup_escape(sink, text, at);
		const bool is_unprintable =
			!escaped && !is_layout && (is_byte || is_invisible(code));
		const bool doubles =
			backslashes > 0 && (is_unprintable || looks_escaped(at, end, has_lines));

		step = is_byte ? 1 : (size_t)decoded;
		if (escaped || is_unprintable || doubles) {
			sink->write(sink->context, pending, (size_t)(at - pending));
			pending = escaped || is_unprintable ? at + step : at;
		}
		for (; doubles && backslashes > 0; backslashes--) {
			const char *backslash = markup_escape(sink, text, at - 1);

			put(sink, backslash ? backslash : "\\");
		}
		backslashes = *at == '\\' ? backslashes + 1 : 0;
		if (escaped)
			put(sink, escaped);
		else if (is_unprintable)
			put(sink,
			    escape_invisible(is_byte ? (unsigned char)*at : code, is_byte).text);
	}
	sink->write(sink->context, pending, (size_t)(end - pending));
}

static void write_to_stream(void *stream, const char *bytes, size_t size)
{
	fwrite(bytes, 1, size, stream);
}

void text_write(FILE *out, const char *text)
{
	const struct text_sink sink = { .write = write_to_stream, .context = out };

	text_escape(&sink, text, strlen(text), false);
}
