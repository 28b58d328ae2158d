/* Writing bytes from users and workloads so that a terminal shows them and never obeys them. */
#pragma once

#include <stddef.h>
#include <stdio.h>

#include "frontend/visible.h"

/* One word that a shell reads back as exactly `text`. It is safe to show as it is. */
void text_write_quoted(FILE *out, const char *text);
/* The same JSON value, with \u escapes for what JSON allows raw and a terminal would obey. */
void text_write_json(FILE *out, const char *json);
/* The number of characters in `size` bytes of valid UTF-8. */
size_t text_length(const char *text, size_t size);
