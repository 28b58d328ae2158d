#include "markup/page.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/text/invisible.h"

static void append(void *context, const char *bytes, size_t size)
{
	struct page *page = context;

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

static void write_text(struct page *page, const char *text, size_t size, bool has_lines)
{
	const struct text_sink sink = { append, page, page->escape };

	text_escape(&sink, text, size, has_lines);
}

void page_text(struct page *page, const char *text)
{
	write_text(page, text, strlen(text), false);
}

void page_wrap(struct page *page, const char *before, const char *text, const char *after)
{
	page_put(page, before);
	page_text(page, text);
	page_put(page, after);
}

void page_lines(struct page *page, const char *text, size_t size)
{
	write_text(page, text, size, true);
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
