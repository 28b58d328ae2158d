/* Monotonic time in nanoseconds. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <time.h>

#define MILLISECOND UINT64_C(1000000)
#define SECOND UINT64_C(1000000000)
#define NEVER UINT64_MAX

static inline uint64_t clock_now(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (uint64_t)now.tv_sec * SECOND + (uint64_t)now.tv_nsec;
}

static inline uint64_t clock_after_ms(uint64_t ms)
{
	return ms > NEVER / 2 / MILLISECOND ? NEVER : clock_now() + ms * MILLISECOND;
}

static inline struct timespec clock_span(uint64_t ns)
{
	return (struct timespec){ .tv_sec = (time_t)(ns / SECOND), .tv_nsec = (long)(ns % SECOND) };
}

static inline struct timespec clock_until(uint64_t deadline)
{
	uint64_t now = clock_now();

	return clock_span(deadline > now ? deadline - now : 0);
}

/* Compares file timestamps. */
static inline bool is_earlier(struct timespec a, struct timespec b)
{
	return a.tv_sec != b.tv_sec ? a.tv_sec < b.tv_sec : a.tv_nsec < b.tv_nsec;
}

static inline void clock_sleep(uint64_t ns)
{
	struct timespec span = clock_span(ns);

	nanosleep(&span, NULL);
}
