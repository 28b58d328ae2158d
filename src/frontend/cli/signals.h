/*
 * Forwards signals to the program, and keeps the caller's terminal mode and size in sync. All of
 * this runs in a signal handler while the library relays the streams, so it uses only
 * async-signal-safe calls. A signal that arrives while the sandbox starts is not lost.
 */
#pragma once

#include <vitro.h>

enum terminal_use {
	TERMINAL_NONE,
	TERMINAL_SIZED, /* the program has a terminal, which follows the caller's size */
	TERMINAL_RAW,	/* it also gets every key that the caller presses */
};

struct signals;

/* `cancel` is fired when a signal requests termination and the program does not exit. */
int signals_start(enum terminal_use use, const struct vitro_cancel *cancel,
		  struct signals **signals, struct vitro_error *err);
/* `process` must live until signals_stop(). */
void signals_attach(struct signals *signals, const struct vitro_process *process);
/* Sets how long a cancel may take before the signal terminates vitro anyway. */
void signals_set_grace(struct signals *signals, unsigned seconds);
bool signals_have_cancelled(const struct signals *signals);
/* Returns the last signal that requested termination, even if the program survived it, or 0. */
int signals_last_request(const struct signals *signals);
/* Restores the terminal and the signals. Returns the signal that led to a cancel, or 0. */
int signals_stop(struct signals *signals);
