#include "net/tcp.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>

int tcp_socket(const struct address *address)
{
	return socket(address_is_ipv4(address) ? AF_INET : AF_INET6,
		      SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
}

int tcp_connect_start(int fd, const struct address *address, uint16_t port)
{
	union {
		struct sockaddr any;
		struct sockaddr_in v4;
		struct sockaddr_in6 v6;
	} to = { .v6 = { .sin6_family = AF_INET6, .sin6_port = htons(port) } };

	if (address_is_ipv4(address)) {
		to.v4 = (struct sockaddr_in){ .sin_family = AF_INET, .sin_port = htons(port) };
		memcpy(&to.v4.sin_addr, address->bytes + 12, sizeof(to.v4.sin_addr));
	} else {
		memcpy(&to.v6.sin6_addr, address->bytes, sizeof(address->bytes));
	}
	return connect(fd, &to.any, sizeof(to)) < 0 && errno != EINPROGRESS ? -1 : 0;
}

int tcp_connect_result(int fd)
{
	int cause = 0;
	socklen_t size = sizeof(cause);

	return getsockopt(fd, SOL_SOCKET, SO_ERROR, &cause, &size) < 0 ? -1 : cause;
}
