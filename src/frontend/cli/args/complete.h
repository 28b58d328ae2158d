/* What the shells' completion scripts ask, as `vitro --complete WORD...`. It is for them alone. */
#pragma once

/*
 * Prints what the last of `words` may become, one a line, each with a tab and its description.
 * Returns 1 if it is a file's name that belongs there, and otherwise 0.
 */
int complete_line(const char **words, int count);
