#include "base/page.h"

#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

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

static bool is_unfit_to_show(uint32_t code)
{
	return code < 0x20 || (code >= 0x7f && code <= 0x9f) || /* controls */
	       code == 0x61c || code == 0xfeff ||		/* invisible marks */
	       (code >= 0x200b && code <= 0x200f) ||		/* zero widths, direction marks */
	       (code >= 0x2028 && code <= 0x202e) ||		/* separators, overrides */
	       (code >= 0x2060 && code <= 0x2069) ||		/* invisible operators, isolates */
	       code == 0xfffe || code == 0xffff ||		/* not allowed in XML */
	       (code >= 0xe0000 && code <= 0xe007f); /* tags, which models read and people do not */
}

static void spell_out(struct page *page, uint32_t code)
{
	if (code == '\n' || code == '\r' || code == '\t')
		page_put(page, code == '\n' ? "\\n" : code == '\r' ? "\\r" : "\\t");
	else
		page_printf(page,
			    code < 0x80	     ? "\\x%02x"
			    : code < 0x10000 ? "\\u%04x"
					     : "\\U%08x",
			    code);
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

static void write_text(struct page *page, const char *text, const char *end, bool has_lines)
{
	const char *pending = text;
	size_t size;

	for (const char *at = text; at < end; at += size) {
		const char *escaped = page->escape ? page->escape(text, at) : NULL;
		uint32_t code;

		size = read_character(at, end, &code);
		if (has_lines && code == '\r' && at + 1 < end && at[1] == '\n')
			escaped = "";
		if (!escaped &&
		    (!is_unfit_to_show(code) || (has_lines && (code == '\n' || code == '\t'))))
			continue;
		append(page, pending, (size_t)(at - pending));
		pending = at + size;
		if (escaped)
			page_put(page, escaped);
		else
			spell_out(page, code);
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
