#pragma once

/* Runs the one helper task that the library sends, and answers with a number or an error. */
int helper_task_main(void);
