/* Manages the caller's terminal while the program has its own inside the sandbox. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <termios.h>

/* The state of the terminal on stdin. Must be zero-initialized. */
struct terminal {
	bool raw;
	struct termios saved;
};

struct terminal_size {
	uint16_t rows;
	uint16_t columns;
};

/* Returns the size of the first standard stream that is a terminal, or 24 by 80 if none is. */
struct terminal_size terminal_measure(void);

/* Both are idempotent. */
void terminal_make_raw(struct terminal *terminal);
void terminal_restore(struct terminal *terminal);
