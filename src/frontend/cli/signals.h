/*
 * Passes the signals that vitro gets on to the program, and keeps the caller's terminal in step.
 *
 * All of it happens in a handler, while the library carries the streams, and so uses only calls
 * that are safe there. A signal that comes while the sandbox starts is not lost.
 */
#pragma once

#include <vitro.h>

enum terminal_use {
	TERMINAL_NONE,
	TERMINAL_SIZED, /* the program has a terminal, which follows the caller's size */
	TERMINAL_RAW,	/* and gets every key that the caller presses */
};

struct signals;

/* `cancel` is fired when a signal asks for an end and the program does not oblige. */
int signals_start(enum terminal_use use, const struct vitro_cancel *cancel,
		  struct signals **signals, struct vitro_error *err);
/* `process` must live until signals_stop(). */
void signals_attach(struct signals *signals, const struct vitro_process *process);
/* How long a cancel may take before the signal ends vitro after all. */
void signals_set_patience(struct signals *signals, unsigned seconds);
bool signals_have_cancelled(const struct signals *signals);
/* Restores the terminal and the signals. Returns the signal that led to a cancel, or 0. */
int signals_stop(struct signals *signals);
