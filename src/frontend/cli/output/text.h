/* Escapes untrusted text so that a terminal displays it and never interprets it. */
#pragma once

#include <stdio.h>

#include "base/text/invisible.h"

/* Writes vitro's own `before` and `after` as they are, and between them `text`, escaped. */
void text_write_between(FILE *out, const char *before, const char *text, const char *after);

/* Writes one word that a shell reads back as exactly `text`, and that is safe to display. */
void text_write_quoted(FILE *out, const char *text);
/*
 * Writes the same JSON value, with \u escapes for raw characters that a terminal would interpret.
 */
void text_write_json(FILE *out, const char *json);

/* Whether stdout is a terminal that takes colours, and the user has not set NO_COLOR. */
bool text_wants_colour(void);
