/* Asks the user a question on a terminal that a workload has written to. */
#pragma once

/* Undoes the modes that a program may have left on stderr's terminal, which could hide text. */
void question_reset_terminal(void);

/*
 * Asks on stderr until stdin gives the start of one of `answers`, which ends with NULL. Returns its
 * index, or -1 at Ctrl-C or the end of input. Only what is typed after the question counts.
 */
int question_ask(const char *question, const char *const *answers);
