#include "init/proxy/dial.h"

#include <poll.h>
#include <string.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/descriptor.h"
#include "base/io.h"
#include "init/host_program.h"
#include "net/tcp.h"

/* The timeout is shorter while there are more addresses to try. */
#define FIRST_TRIES_MS 3000
#define LAST_TRY_MS 30000

static void add_address(struct addresses *addresses, const char *text)
{
	struct address address;

	if (!address_parse(text, &address) || addresses->count == MAX_ADDRESSES)
		return;
	for (size_t i = 0; i < addresses->count; i++)
		if (memcmp(&addresses->items[i], &address, sizeof(address)) == 0)
			return;
	addresses->items[addresses->count++] = address;
}

/* A static program cannot load the machine's name services, and getent is their own front end. */
static void run_getent(const char *resolver, const char *host, struct buffer *answer)
{
	char *const argv[] = { (char *)resolver, (char *)"ahosts", (char *)host, NULL };
	AUTO_CLOSE int reader = -1;
	AUTO_CLOSE int writer = -1;
	pid_t pid;

	if (make_pipe(&reader, &writer) < 0)
		return;
	pid = host_program_start(argv, NULL, (int[]){ -1, writer }, 2);
	close_fd(&writer);
	if (pid < 0)
		return;
	read_to_end(reader, 1U << 20, answer);
	close_fd(&reader);
	waitpid(pid, NULL, 0);
}

void resolve(const char *resolver, const char *host, struct addresses *addresses)
{
	AUTO_BUFFER struct buffer answer = { 0 };

	addresses->count = 0;
	add_address(addresses, host);
	if (addresses->count == 0)
		run_getent(resolver, host, &answer);
	for (char *rest = answer.data; rest;) {
		char *line = strsep(&rest, "\n");

		add_address(addresses, strsep(&line, " \t"));
	}
}

static int dial_one(const struct address *address, uint16_t port, uint64_t timeout_ms)
{
	AUTO_CLOSE int fd = tcp_socket(address);
	int failure;

	TRY(fd);
	TRY(tcp_connect_start(fd, address, port));
	TRY(wait_for_fd(fd, POLLOUT, clock_after_ms(timeout_ms)));
	TRY(failure = tcp_connect_result(fd));
	errno = failure;
	return failure ? -1 : take_fd(&fd);
}

int dial(const struct addresses *addresses, uint16_t port, size_t *reached)
{
	int fd = -1;

	errno = EHOSTUNREACH;
	for (size_t i = 0; i < addresses->count && fd < 0; i++) {
		fd = dial_one(&addresses->items[i], port,
			      i + 1 < addresses->count ? FIRST_TRIES_MS : LAST_TRY_MS);
		*reached = i;
	}
	return fd;
}
