/* The caller's terminal, while a program has one of its own inside the sandbox. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <termios.h>

/* Starts zeroed. It stands for the terminal on stdin. */
struct terminal {
	bool raw;
	struct termios saved;
};

struct terminal_size {
	uint16_t rows;
	uint16_t columns;
};

/* Of the first standard stream that is a terminal; 24 by 80 if none is. */
struct terminal_size terminal_measure(void);

/* Both may be called again in the same state. */
void terminal_make_raw(struct terminal *terminal);
void terminal_restore(struct terminal *terminal);
