#include "frontend/mcp/rpc/writer.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/*
 * The descriptor is shared and must stay blocking, so each write is at most PIPE_BUF, which POLLOUT
 * guarantees will not block.
 */
static int write_all(const struct outlet *outlet, const char *bytes, size_t size)
{
	while (size > 0) {
		struct pollfd watched[] = { { .fd = outlet->fd, .events = POLLOUT },
					    { .fd = outlet->signals, .events = POLLIN } };

		if (TEMP_FAILURE_RETRY(poll(watched, 2, -1)) < 0)
			return errno;
		if (!watched[0].revents)
			return ECANCELED;

		ssize_t written = write(outlet->fd, bytes, size < PIPE_BUF ? size : PIPE_BUF);

		if (written >= 0) {
			bytes += written;
			size -= (size_t)written;
		} else if (errno != EINTR && errno != EAGAIN) {
			return errno;
		}
	}
	return 0;
}

void outlet_send(struct outlet *outlet, const json_t *message)
{
	char *line = json_dumps(message, JSON_COMPACT | JSON_REAL_PRECISION(15));
	const size_t size = line ? strlen(line) : 0;

	if (line)
		line[size] = '\n';
	pthread_mutex_lock(&outlet->lock);
	if (!outlet->error)
		outlet->error = line ? write_all(outlet, line, size + 1) : ENOMEM;
	pthread_mutex_unlock(&outlet->lock);
	free(line);
}
