/* Escapes untrusted text for display. */
#pragma once

#include <stdio.h>

/*
 * Writes one line, escaping controls, invisible characters and invalid UTF-8 as in \n, \x1b,
 * \u202e.
 */
void text_write(FILE *out, const char *text);
