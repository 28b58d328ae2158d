#include "frontend/cli/output/text.h"

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/text/ascii.h"
#include "base/text/invisible.h"
#include "base/text/utf8.h"

struct character {
	uint32_t code; /* the byte itself if it is not valid */
	size_t size;
	bool valid;
};

static struct character decode(const char *text)
{
	uint32_t code;
	const int size = utf8_decode(text, UTF8_LONGEST, &code);

	return size > 0 ? (struct character){ code, (size_t)size, true }
			: (struct character){ (unsigned char)*text, 1, false };
}

static bool is_harmless(struct character c)
{
	return c.valid && !is_invisible(c.code);
}

static bool is_all_harmless(const char *text)
{
	for (struct character c; *text; text += c.size) {
		c = decode(text);
		if (!is_harmless(c))
			return false;
	}
	return true;
}

/* Uses byte escapes, because the meaning of \u in a shell depends on its locale. */
static void write_dollar_quoted(FILE *out, const char *text)
{
	fputs("$'", out);
	for (struct character c; *text; text += c.size) {
		c = decode(text);
		if (c.code == '\'' || c.code == '\\')
			fputc('\\', out);
		if (is_harmless(c))
			fwrite(text, 1, c.size, out);
		else
			for (size_t i = 0; i < c.size; i++)
				fputs(escape_invisible((unsigned char)text[i], true).text, out);
	}
	fputc('\'', out);
}

static void write_single_quoted(FILE *out, const char *text)
{
	fputc('\'', out);
	for (; *text; text++) {
		if (*text == '\'')
			fputs("'\\''", out);
		else
			fputc(*text, out);
	}
	fputc('\'', out);
}

void text_write_between(FILE *out, const char *before, const char *text, const char *after)
{
	fputs(before, out);
	text_write(out, text);
	fputs(after, out);
}

void text_write_quoted(FILE *out, const char *text)
{
	if (*text && !text[strspn(text, ALPHANUMERIC "_-+=.,:/@%")])
		fputs(text, out);
	else if (is_all_harmless(text))
		write_single_quoted(out, text);
	else
		write_dollar_quoted(out, text);
}

void text_write_json(FILE *out, const char *json)
{
	for (struct character c; *json; json += c.size) {
		c = decode(json);
		/* A raw C0 control can only be white space between tokens. */
		if (c.code < 0x20 || is_harmless(c))
			fwrite(json, 1, c.size, out);
		else if (c.code >= 0x10000)
			fprintf(out, "\\u%04x\\u%04x", 0xd7c0 + (c.code >> 10),
				0xdc00 + (c.code & 0x3ff));
		else
			fprintf(out, "\\u%04x", c.valid ? c.code : 0xfffd);
	}
}

bool text_wants_colour(void)
{
	const char *no_color = getenv("NO_COLOR");
	const char *terminal = getenv("TERM");

	return isatty(STDOUT_FILENO) && !(no_color && no_color[0]) &&
	       !(terminal && strcmp(terminal, "dumb") == 0);
}
