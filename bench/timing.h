/* What the timing drivers share. They print a line a round: each contender's nanoseconds. */
#ifndef BENCH_TIMING_H
#define BENCH_TIMING_H

#include <stddef.h>

struct contender {
	/* Does the work once. A failure must end the driver: its time would mean nothing. */
	void (*run)(const void *context);
	const void *context;
};

/* A contender's work: posix_spawn and wait. `argv` starts with a path, and ends with NULL. */
void spawn_and_wait(const void *argv);

void take_turns(const struct contender *contenders, size_t count, const char *rounds_text);

#endif
