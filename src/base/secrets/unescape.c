#include "base/secrets/unescape.h"

#include <stdint.h>

#include "base/text/ascii.h"

#define LAST_CODE_POINT 0x10ffff

struct reader {
	const char *at;
	const char *end;
	bool is_nested;
	struct unescaped *result;
};

/* Returns NUL at the end of the input. */
static char peek(const struct reader *reader, size_t ahead)
{
	if (ahead < (size_t)(reader->end - reader->at))
		return reader->at[ahead];
	reader->result->is_cut = true;
	return '\0';
}

/* The outer of two strings has put a backslash before the inner one's backslashes and quotes. */
static char next(struct reader *reader)
{
	char byte = peek(reader, 0);

	if (reader->is_nested && byte == '\\' && is_one_of(peek(reader, 1), "\\\"'/"))
		byte = *++reader->at;
	reader->at += byte != '\0';
	return byte;
}

/* Consumes all of `word`, or nothing if it does not match. */
static bool take(struct reader *reader, const char *word)
{
	struct reader ahead = *reader;

	for (; *word; word++)
		if (next(&ahead) != *word)
			return false;
	*reader = ahead;
	return true;
}

static bool take_number(struct reader *reader, uint32_t base, size_t least, size_t most,
			uint32_t *number)
{
	static const char digits[] = DIGITS "abcdef";
	size_t count = 0;

	for (*number = 0; count < most; count++, reader->at++) {
		const char *digit = memchr(digits, ascii_lower(peek(reader, 0)), base);

		if (!digit)
			break;
		*number = *number * base + (uint32_t)(digit - digits);
	}
	return count >= least;
}

static bool emit_byte(struct reader *reader, uint32_t byte)
{
	reader->result->bytes[reader->result->size++] = (char)byte;
	return true;
}

static bool emit_code_point(struct reader *reader, uint32_t code)
{
	unsigned rest = code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;

	/* Python represents a byte that is not valid UTF-8 as a lone surrogate. */
	if (code < 0x80 || (code >= 0xdc80 && code <= 0xdcff))
		return emit_byte(reader, code);
	if (code > LAST_CODE_POINT)
		return false;
	emit_byte(reader, 0xff80U >> rest | code >> 6 * rest);
	while (rest-- > 0)
		emit_byte(reader, 0x80 | (code >> 6 * rest & 0x3f));
	return true;
}

static bool read_utf16(struct reader *reader)
{
	uint32_t high, low;

	if (!take_number(reader, 16, 4, 4, &high))
		return false;
	if (high < 0xd800 || high > 0xdbff)
		return emit_code_point(reader, high);
	return take(reader, "\\u") && take_number(reader, 16, 4, 4, &low) &&
	       emit_code_point(reader, 0x10000 + ((high & 0x3ff) << 10 | (low & 0x3ff)));
}

static bool read_backslash(struct reader *reader)
{
	static const char letters[] = "abeEfnrtv", controls[] = "\a\b\033\033\f\n\r\t\v";
	uint32_t number;
	char byte;

	if (peek(reader, 0) != '\\')
		return false;
	byte = next(reader);
	if (byte != '\\')
		return emit_byte(reader, (unsigned char)byte);
	if (take_number(reader, 8, 1, 3, &number))
		return emit_byte(reader, number);
	byte = next(reader);
	if (byte == 'u')
		return read_utf16(reader);
	if (byte == 'U')
		return take_number(reader, 16, 8, 8, &number) && emit_code_point(reader, number);
	if (byte == 'x')
		return take_number(reader, 16, 2, 2, &number) && emit_byte(reader, number);
	if (is_one_of(byte, letters))
		byte = controls[strchr(letters, byte) - letters];
	return byte && !is_one_of(byte, ALPHANUMERIC) && emit_byte(reader, (unsigned char)byte);
}

static bool read_percent(struct reader *reader)
{
	uint32_t byte;

	return take(reader, "%") && take_number(reader, 16, 2, 2, &byte) && emit_byte(reader, byte);
}

struct escape_entry {
	const char *escape;
	const char *meaning;
};

static bool read_listed(struct reader *reader, const struct escape_entry *table)
{
	while (table->escape && !take(reader, table->escape))
		table++;
	for (const char *at = table->meaning; at && *at; at++)
		emit_byte(reader, (unsigned char)*at);
	return table->escape != NULL;
}

static bool read_entity(struct reader *reader)
{
	static const struct escape_entry named[] = {
		{ "amp;", "&" },   { "lt;", "<" },   { "gt;", ">" },
		{ "quot;", "\"" }, { "apos;", "'" }, { 0 },
	};
	uint32_t code;

	if (!take(reader, "&"))
		return false;
	if (!take(reader, "#"))
		return read_listed(reader, named);
	return take_number(reader, take(reader, "x") ? 16 : 10, 1, 7, &code) && take(reader, ";") &&
	       emit_code_point(reader, code);
}

/* At the end of a word, a shell does not open the quotes again. */
static bool read_quote(struct reader *reader)
{
	static const struct escape_entry quotes[] = {
		{ "'\\''", "'" },     { "'\\'", "'" }, { "'\"'\"'", "'" }, { "'\"'\"", "'" },
		{ "'\"''\"'", "''" }, { "''", "'" },   { "\"\"", "\"" },   { 0 },
	};

	return read_listed(reader, quotes);
}

struct unescaped unescape(enum escaping escaping, const char *text, size_t size)
{
	static bool (*const readers[])(struct reader *) = {
		[ESCAPING_BACKSLASH] = read_backslash, [ESCAPING_NESTED] = read_backslash,
		[ESCAPING_PERCENT] = read_percent,     [ESCAPING_ENTITY] = read_entity,
		[ESCAPING_QUOTE] = read_quote,
	};
	struct unescaped result = { 0 };
	struct reader reader = { text, text + size, escaping == ESCAPING_NESTED, &result };

	if (readers[escaping](&reader))
		result.taken = (size_t)(reader.at - text);
	return result;
}
