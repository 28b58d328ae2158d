/*
 * Searches what the workload sends for the values that net/watched_values.h describes. Each
 * connection has a process of its own, so the state is the process's.
 */
#pragma once

#include <stddef.h>

#include "net/endpoint.h"

/* Reads the values, once they exist. The processes that are forked later inherit them. */
void value_watch_load(void);
/* From now on, what is read from `fd` is on its way to `target`. */
void value_watch_start(int fd, const struct endpoint *target);
void value_watch_see(int fd, const char *bytes, size_t size);
