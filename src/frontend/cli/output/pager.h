/* Shows long output through the user's pager. */
#pragma once

#include <stdio.h>

/* Returns stdout unless that is a terminal and there is a pager. */
FILE *pager_open(void);
/* Waits until the user leaves the pager. */
void pager_close(FILE *out);
