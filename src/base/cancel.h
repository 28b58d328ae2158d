/* Cancel tokens, as the code that waits sees them. A NULL token never fires. */
#pragma once

#include <vitro.h>

struct vitro_cancel {
	int fd; /* fired by shutting the socket down, so that no watcher consumes the event */
	int peer;
};

/* Returns a descriptor that is readable once the token has fired, or -1, which poll() ignores. */
int cancel_poll_fd(const struct vitro_cancel *cancel);
bool cancel_has_fired(const struct vitro_cancel *cancel);
