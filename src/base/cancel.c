#include "base/cancel.h"

#include <poll.h>

#include "base/io.h"

int cancel_poll_fd(const struct vitro_cancel *cancel)
{
	return cancel ? cancel->fd : -1;
}

bool cancel_has_fired(const struct vitro_cancel *cancel)
{
	return cancel && wait_for_fd(cancel->fd, POLLIN, 0) == 0;
}
