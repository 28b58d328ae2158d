/* Cancellation tokens. */
#include <poll.h>
#include <sys/socket.h>

#include "base/descriptor.h"
#include "base/io.h"
#include "sandbox/spec/command.h"

struct vitro_cancel *vitro_cancel_new(void)
{
	AUTO_FREE struct vitro_cancel *cancel = malloc(sizeof(*cancel));

	if (!cancel || make_socket_pair(SOCK_STREAM, &cancel->fd, &cancel->peer) < 0)
		return NULL;
	return take_pointer(&cancel);
}

void vitro_cancel_free(struct vitro_cancel *cancel)
{
	if (!cancel)
		return;
	close(cancel->fd);
	close(cancel->peer);
	free(cancel);
}

void vitro_cancel_fire(const struct vitro_cancel *cancel)
{
	int saved = errno;

	shutdown(cancel->peer, SHUT_WR);
	errno = saved;
}

bool cancel_has_fired(const struct vitro_cancel *cancel)
{
	return cancel && wait_for_fd(cancel->fd, POLLIN, 0) == 0;
}
