#pragma once

/* Runs the one helper task that the library sends, and answers with a number or an error. */
int chore_main(void);
