#include "markup/page.h"

#include <stdio.h>
#include <string.h>

#include "base/text/format.h"
#include "base/text/invisible.h"

static void append(void *context, const char *bytes, size_t size)
{
	struct page *page = context;

	if (size > 0 && !page->has_failed && buffer_append(&page->text, bytes, size) < 0)
		page->has_failed = true;
}

void page_put_bytes(struct page *page, const char *markup, size_t size)
{
	append(page, markup, size);
}

void page_put(struct page *page, const char *markup)
{
	append(page, markup, strlen(markup));
}

void page_printf(struct page *page, const char *markup, ...)
{
	AUTO_FREE char *text = FORMAT_ARGUMENTS(markup);

	page->has_failed |= !text;
	page_put(page, text ? text : "");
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
