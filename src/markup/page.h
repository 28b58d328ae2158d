/*
 * A buffer for writing HTML, XML, Markdown or plain text. Only page_put*() and page_printf() write
 * raw markup, so they must never be given a string from a report. Running out of memory is
 * remembered and reported once.
 */
#pragma once

#include <stdbool.h>

#include "base/buffer.h"

/*
 * Returns the escape for the byte at `at` in the text that begins at `start`, or NULL if it needs
 * none.
 */
typedef const char *page_escaper(const char *start, const char *at);

struct page {
	struct buffer text;
	page_escaper *escape; /* NULL for plain text */
	bool has_failed;
};

void page_put(struct page *page, const char *markup);
void page_put_bytes(struct page *page, const char *markup, size_t size);
PRINTF(2) void page_printf(struct page *page, const char *markup, ...);

/*
 * Writes one line of UTF-8. Controls and invisible characters become \n, \x1b, \u202e and the like.
 */
void page_text(struct page *page, const char *text);
void page_wrap(struct page *page, const char *before, const char *text, const char *after);
/* Like page_text(), but keeps newlines and tabs, and turns CRLF into LF. `text` may hold NULs. */
void page_lines(struct page *page, const char *text, size_t size);

/* Escapes text for XML and HTML elements and quoted attributes. */
page_escaper escape_entities;
