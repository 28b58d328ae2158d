#include "markup/page.h"

#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#include "base/text/invisible.h"

static void append(struct page *page, const char *bytes, size_t size)
{
	if (size > 0 && !page->has_failed && buffer_append(&page->text, bytes, size) < 0)
		page->has_failed = true;
}

void page_put(struct page *page, const char *markup)
{
	append(page, markup, strlen(markup));
}

void page_printf(struct page *page, const char *markup, ...)
{
	char *text;
	va_list arguments;
	int size;

	va_start(arguments, markup);
	size = vasprintf(&text, markup, arguments);
	va_end(arguments);
	if (size < 0) {
		page->has_failed = true;
		return;
	}
	append(page, text, (size_t)size);
	free(text);
}

/* The text is known to be UTF-8. */
static size_t read_character(const char *at, const char *end, uint32_t *code)
{
	size_t size = 1;

	while (at + size < end && size < 4 && (at[size] & 0xc0) == 0x80)
		size++;
	*code = (unsigned char)*at & (size == 1 ? 0xffU : 0x7fU >> size);
	for (size_t i = 1; i < size; i++)
		*code = *code << 6 | (at[i] & 0x3fU);
	return size;
}

static bool is_line_end(const char *at, const char *end)
{
	return *at == '\n' || (*at == '\r' && at + 1 < end && at[1] == '\n');
}

static bool must_escape(const char *at, const char *end, bool has_lines)
{
	uint32_t code;

	read_character(at, end, &code);
	return is_invisible(code) && !(has_lines && (code == '\t' || is_line_end(at, end)));
}

static void write_text(struct page *page, const char *text, const char *end, bool has_lines)
{
	const char *pending = text;
	size_t size, backslashes = 0;

	for (const char *at = text; at < end; at += size) {
		const char *escaped = page->escape ? page->escape(text, at) : NULL;
		const bool is_unprintable = !escaped && must_escape(at, end, has_lines);
		const bool doubles =
			backslashes > 0 && (is_unprintable || looks_escaped(at, end, has_lines));
		uint32_t code;

		size = read_character(at, end, &code);
		if (has_lines && code == '\r' && is_line_end(at, end))
			escaped = "";
		if (escaped || is_unprintable || doubles) {
			append(page, pending, (size_t)(at - pending));
			pending = escaped || is_unprintable ? at + size : at;
		}
		for (; doubles && backslashes > 0; backslashes--) {
			const char *backslash = page->escape ? page->escape(text, at - 1) : NULL;

			page_put(page, backslash ? backslash : "\\");
		}
		backslashes = code == '\\' ? backslashes + 1 : 0;
		if (escaped)
			page_put(page, escaped);
		else if (is_unprintable)
			page_put(page, escape_invisible(code, false).text);
	}
	append(page, pending, (size_t)(end - pending));
}

void page_text(struct page *page, const char *text)
{
	write_text(page, text, text + strlen(text), false);
}

void page_wrap(struct page *page, const char *before, const char *text, const char *after)
{
	page_put(page, before);
	page_text(page, text);
	page_put(page, after);
}

void page_lines(struct page *page, const char *text, size_t size)
{
	write_text(page, text, text + size, true);
}

const char *escape_entities(const char *start, const char *at)
{
	(void)start;
	switch (*at) {
	case '<':
		return "&lt;";
	case '>':
		return "&gt;";
	case '&':
		return "&amp;";
	case '"':
		return "&quot;";
	default:
		return NULL;
	}
}
