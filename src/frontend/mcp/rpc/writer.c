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
static int write_until_signal(const struct rpc_writer *writer, const char *bytes, size_t size)
{
	while (size > 0) {
		struct pollfd watched[] = { { .fd = writer->fd, .events = POLLOUT },
					    { .fd = writer->signals, .events = POLLIN } };

		if (TEMP_FAILURE_RETRY(poll(watched, 2, -1)) < 0)
			return errno;
		if (!watched[0].revents)
			return ECANCELED;

		ssize_t written = write(writer->fd, bytes, size < PIPE_BUF ? size : PIPE_BUF);

		if (written >= 0) {
			bytes += written;
			size -= (size_t)written;
		} else if (errno != EINTR && errno != EAGAIN) {
			return errno;
		}
	}
	return 0;
}

void rpc_writer_send(struct rpc_writer *writer, const json_t *message)
{
	char *line = json_dumps(message, JSON_COMPACT | JSON_REAL_PRECISION(15));
	const size_t size = line ? strlen(line) : 0;

	if (line)
		line[size] = '\n';
	pthread_mutex_lock(&writer->lock);
	if (!writer->error)
		writer->error = line ? write_until_signal(writer, line, size + 1) : ENOMEM;
	pthread_mutex_unlock(&writer->lock);
	free(line);
}
