/* Watches the stderr of a running server for the report of a thread that died. */
#pragma once

#include <pthread.h>

#include "base/buffer.h"

/* A zeroed watch is ready, since that is also the initializer of a mutex. */
struct stderr_watch {
	pthread_mutex_t lock;
	struct buffer recent;
	bool is_unread;
	bool has_report;
};

/* A tap for the thread that relays the stream. `context` is the watch. */
void stderr_watch_feed(void *context, const char *bytes, size_t size);
bool stderr_watch_has_report(struct stderr_watch *watch);
void stderr_watch_release(struct stderr_watch *watch);
