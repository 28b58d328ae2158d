/* An echo server, and clients that can reach nothing but their own network namespace. */
#include "guest.h"

#include <arpa/inet.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <signal.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

union address {
	struct sockaddr any;
	struct sockaddr_in v4;
	struct sockaddr_in6 v6;
	struct sockaddr_un local;
};

/* Returns the address's size, or 0 if `host` is not numeric. */
static socklen_t parse_address(const char *host, const char *port, union address *address)
{
	uint16_t number = htons((uint16_t)parse_number(port, UINT16_MAX));

	address->v4 = (struct sockaddr_in){ .sin_family = AF_INET, .sin_port = number };
	if (inet_pton(AF_INET, host, &address->v4.sin_addr) == 1)
		return sizeof(address->v4);
	address->v6 = (struct sockaddr_in6){ .sin6_family = AF_INET6, .sin6_port = number };
	if (inet_pton(AF_INET6, host, &address->v6.sin6_addr) == 1)
		return sizeof(address->v6);
	return 0;
}

static int try_connect(const union address *address, socklen_t size)
{
	int fd = socket(address->any.sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0);

	if (fd < 0 || connect(fd, &address->any, size) < 0)
		return report_errno("connect");
	puts("connected");
	return EXIT_SUCCESS;
}

int guest_connect(char **args)
{
	union address address;
	socklen_t size = parse_address("127.0.0.1", args[0], &address);

	return try_connect(&address, size);
}

int guest_connect_abstract(char **args)
{
	union address address = { .local.sun_family = AF_UNIX };
	size_t length = strnlen(args[0], sizeof(address.local.sun_path) - 1);

	memcpy(address.local.sun_path + 1, args[0], length);
	return try_connect(&address,
			   (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + length));
}

/* The last word comes after the client's end of input, to show that a half-close gets through. */
static _Noreturn void echo(int client)
{
	char block[64 * 1024];
	ssize_t size;

	alarm(LONGEST_LIFE_SECONDS);
	while ((size = read(client, block, sizeof(block))) > 0)
		if (send(client, block, (size_t)size, MSG_NOSIGNAL) != size)
			_exit(EXIT_FAILURE);
	send(client, "bye", 3, MSG_NOSIGNAL);
	_exit(EXIT_SUCCESS);
}

/* Echoes until it gets a full stop, and then resets. Says so if the client does that first. */
static _Noreturn void echo_and_reset(int client)
{
	const struct linger none = { .l_onoff = 1, .l_linger = 0 };
	ssize_t size;
	char byte;

	alarm(LONGEST_LIFE_SECONDS);
	setsockopt(client, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
	setsockopt(client, SOL_SOCKET, SO_LINGER, &none, sizeof(none));
	while ((size = read(client, &byte, 1)) > 0 && byte != '.')
		send(client, &byte, 1, MSG_NOSIGNAL);
	_exit(size < 0 ? report_errno("read") : EXIT_SUCCESS);
}

static int serve(char **args, void (*handle_client)(int client))
{
	const int on = 1;
	union address address;
	socklen_t size = parse_address(args[0], args[1], &address);
	int server = socket(address.any.sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0);

	if (server < 0 || setsockopt(server, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on)) < 0 ||
	    bind(server, &address.any, size) < 0 || listen(server, SOMAXCONN) < 0)
		return report_errno("listen");
	alarm(LONGEST_LIFE_SECONDS);
	signal(SIGCHLD, SIG_IGN);
	puts("listening");
	for (;;) {
		int client = accept(server, NULL, NULL);

		if (client < 0)
			return report_errno("accept");
		if (fork() == 0)
			handle_client(client);
		close(client);
	}
}

int guest_listen(char **args)
{
	return serve(args, echo);
}

int guest_listen_rudely(char **args)
{
	return serve(args, echo_and_reset);
}
