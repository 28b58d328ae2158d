/*
 * Exits the process if it is still running a few seconds after it was told to stop, because any
 * other thread may be blocked on a client that does not read, or on a sandbox. Tied sandboxes then
 * remove themselves.
 */
#pragma once

#include <pthread.h>
#include <semaphore.h>

struct exit_timer {
	int signals;
	int armed; /* an eventfd */
	sem_t released;
	pthread_t thread;
};

/* A signal or a hang-up of stdin arms the timer. Returns -1 and sets errno on failure. */
int exit_timer_start(struct exit_timer *timer, int signals);
void exit_timer_arm(struct exit_timer *timer);
/* Must be called only after the timer has been armed. */
void exit_timer_stop(struct exit_timer *timer);
