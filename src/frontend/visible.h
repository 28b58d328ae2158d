#pragma once

#include <stdio.h>

/* One line, in which controls, invisible characters and invalid UTF-8 are \n, \x1b, \u202e. */
void text_write(FILE *out, const char *text);
