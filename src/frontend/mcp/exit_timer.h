/*
 * Ends the process if it is still busy some seconds after it was told to end: any other thread may
 * be stuck on a client that does not read, or on a sandbox. Tied sandboxes then remove themselves.
 */
#pragma once

#include <pthread.h>
#include <semaphore.h>

struct backstop {
	int signals;
	int armed; /* an eventfd */
	sem_t released;
	pthread_t thread;
};

/* A signal arms it, and so does a hang-up of stdin. Returns -1 and sets errno on failure. */
int backstop_start(struct backstop *backstop, int signals);
void backstop_arm(struct backstop *backstop);
/* After it has been armed. */
void backstop_release(struct backstop *backstop);
