/* Implements `vitro --complete WORD...`, which only the shell completion scripts call. */
#pragma once

/*
 * Prints the completions of the last of `words`, one per line, each followed by a tab and its
 * description. Returns 1 if a file name belongs there, and otherwise 0.
 */
int complete_line(const char **words, int count);
