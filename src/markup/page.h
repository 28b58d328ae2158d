/*
 * Text being written in some markup. Only page_put() and page_printf() write markup, and they are
 * never given a string from a report. Running out of memory is remembered, and reported once.
 */
#pragma once

#include <stdbool.h>

#include "base/buffer.h"

/* What stands for the byte `at` in a text that begins at `start`, or NULL for the byte itself. */
typedef const char *page_escaper(const char *start, const char *at);

struct page {
	struct buffer text;
	page_escaper *escape; /* NULL for plain text */
	bool has_failed;
};

void page_put(struct page *page, const char *markup);
PRINTF(2) void page_printf(struct page *page, const char *markup, ...);

/* One line of UTF-8. Controls and invisible characters become \n, \x1b, \u202e and the like. */
void page_text(struct page *page, const char *text);
void page_wrap(struct page *page, const char *before, const char *text, const char *after);
/* The same, but newlines and tabs stay, and CRLF is a newline. `text` may hold NULs. */
void page_lines(struct page *page, const char *text, size_t size);

/* For XML and HTML, in elements and in quoted attributes. */
page_escaper escape_entities;
