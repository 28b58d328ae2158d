#include "init/native/outbound.h"

#include <net/route.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/wait.h>

#include "base/descriptor.h"
#include "base/io.h"
#include "network/address.h"

/* The last two become its descriptors 3 and 4. */
static pid_t spawn_slirp(const char *program, pid_t init, const int fds[3])
{
	char target[16];
	/* Without IPv6, which it leaves off, there is one family to fence in. */
	const char *const argv[] = {
		program, "--configure", "--mtu=65520", "--disable-host-loopback",
		"--enable-seccomp", "--ready-fd=3", "--exit-fd=4", target, "tap0",
		/* It parses the workload's packets, so not with root's powers. */
		geteuid() == 0 ? "--enable-sandbox" : NULL, NULL
	};
	posix_spawn_file_actions_t actions;
	pid_t pid = -1;

	snprintf(target, sizeof(target), "%d", init);
	posix_spawn_file_actions_init(&actions);
	for (int i = 0; i < 3; i++)
		posix_spawn_file_actions_adddup2(&actions, fds[i], STDERR_FILENO + i);
	posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 3);
	errno = posix_spawn(&pid, program, &actions, NULL, (char *const *)argv, environ);
	posix_spawn_file_actions_destroy(&actions);
	return errno ? -1 : pid;
}

int outbound_start(struct outbound *outbound, const char *program, pid_t init,
		   struct vitro_error *err)
{
	AUTO_CLOSE int complaints = -1;
	AUTO_CLOSE int ready = -1;
	int far[3] = { -1, -1, -1 };
	char said[300] = "";

	if (make_pipe(&complaints, &far[0]) == 0 && make_pipe(&ready, &far[1]) == 0 &&
	    make_pipe(&far[2], &outbound->lifeline) == 0)
		outbound->pid = spawn_slirp(program, init, far);
	close_fds(far, 3);
	if (outbound->pid <= 0)
		return error_from_errno(err, "cannot run %s", program);
	if (read_full(ready, said, 1) == 1)
		return 0;
	read_full(complaints, said, sizeof(said) - 1);
	return with_hint(error_set(err, VITRO_E_ENGINE_UNAVAILABLE, "slirp4netns failed: %.*s",
				   (int)strcspn(said, "\n"), said),
			 err, "it needs /dev/net/tun, open to all users; --allow-host does not");
}

void outbound_stop(struct outbound *outbound)
{
	if (outbound->pid <= 0)
		return;
	close_fd(&outbound->lifeline);
	kill(outbound->pid, SIGKILL);
	waitpid(outbound->pid, NULL, 0);
}

static void set_address(struct sockaddr *place, uint32_t number)
{
	const struct sockaddr_in address = { .sin_family = AF_INET,
					     .sin_addr.s_addr = htonl(number) };

	memcpy(place, &address, sizeof(address));
}

/* slirp4netns's own network is more specific than these, so its name server stays in reach. */
int outbound_fence(struct vitro_error *err)
{
	AUTO_CLOSE int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	const struct ipv4_block *block;

	for (size_t i = 0; (block = ipv4_block_at(i)); i++) {
		struct rtentry route = { .rt_flags = RTF_UP | RTF_REJECT };

		set_address(&route.rt_dst, block->first);
		set_address(&route.rt_genmask, UINT32_MAX << (32 - block->bits));
		if (block->scope != SCOPE_LOOPBACK && ioctl(fd, SIOCADDRT, &route) < 0)
			return error_with_errno(err, VITRO_E_ENGINE_UNAVAILABLE,
						"cannot put private addresses out of reach");
	}
	return 0;
}
