/* Builds valid UTF-8 text for a model from arbitrary bytes. */
#pragma once

#include <jansson.h>

#include "markup/page.h"

/* Ends the current line, if anything is on it. */
void text_end_line(struct page *page);
/* Releases the page. Returns its text, in which invalid UTF-8 has become U+FFFD, or NULL. */
json_t *text_finish(struct page *page);
/* Returns `text` as one line, with invisible characters escaped. */
json_t *text_escaped_line(const char *text);
