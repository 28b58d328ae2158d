/* The public functions of cancel tokens. */
#include <sys/socket.h>

#include "base/cancel.h"
#include "base/cleanup.h"
#include "base/descriptor.h"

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
