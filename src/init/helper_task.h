#pragma once

/* Does the one struct chore that the tether brings, and answers with a number or an error. */
int chore_main(void);
