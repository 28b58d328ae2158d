/* Turns a shell example, as people write one in a manual, into code that a shell can run. */
#pragma once

#include "base/buffer.h"

/* Removes prompts and the output between them, and fills in placeholders such as <file>. */
int shell_example_code(const char *example, struct buffer *code);
/* For code that does not parse as a whole: lets each line fail by itself. */
int shell_example_by_line(const char *code, struct buffer *lines);
