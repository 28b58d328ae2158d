#include "init/native/outbound.h"

#include <linux/filter.h>
#include <linux/if_tun.h>
#include <net/if.h>
#include <net/route.h>
#include <netinet/ip.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/descriptor.h"
#include "base/io.h"
#include "init/host_program.h"
#include "net/address.h"

#define NAME_SERVER 0x0a000203 /* 10.0.2.3 */

/* `fds` become its descriptors 2, 3 and 4. */
static pid_t spawn_slirp(const char *program, pid_t init, const int fds[3])
{
	char target[16];
	/* slirp4netns leaves IPv6 off, so only IPv4 needs filtering. */
	const char *const argv[] = {
		program, "--configure", "--mtu=65520", "--disable-host-loopback",
		"--enable-seccomp", "--ready-fd=3", "--exit-fd=4", target, "tap0",
		/* It parses the workload's packets, so it must not keep root's privileges. */
		geteuid() == 0 ? "--enable-sandbox" : NULL, NULL
	};

	snprintf(target, sizeof(target), "%d", init);
	return host_program_start((char *const *)argv, NULL,
				  (int[]){ -1, -1, fds[0], fds[1], fds[2] }, 5);
}

/* slirp4netns made the tap, and only a descriptor of it can set its filter. */
static int borrow_tap(pid_t slirp)
{
	AUTO_CLOSE int pidfd = (int)syscall(SYS_pidfd_open, slirp, 0);

	TRY(pidfd);
	for (int number = STDERR_FILENO + 1; number < 32; number++) {
		AUTO_CLOSE int fd = (int)syscall(SYS_pidfd_getfd, pidfd, number, 0);
		struct ifreq name;
		struct stat st;

		if (fd < 0 && errno != EBADF)
			return -1;
		if (fd >= 0 && fstat(fd, &st) == 0 && S_ISCHR(st.st_mode) &&
		    ioctl(fd, TUNGETIFF, &name) == 0)
			return take_fd(&fd);
	}
	errno = ENODEV;
	return -1;
}

#define LOAD(size, offset) BPF_STMT(BPF_LD | (size) | BPF_ABS, offset)
#define PASS BPF_STMT(BPF_RET | BPF_K, UINT32_MAX)
#define DROP BPF_STMT(BPF_RET | BPF_K, 0)
/* Takes the next `steps` only if the value is equal. */
#define IF_EQUAL(value, steps) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, value, 0, steps)
#define DESTINATION (ETH_HLEN + offsetof(struct iphdr, daddr))

/* The filter passes ARP, port 53 of the name server, and IPv4 to public addresses. */
static int write_tap_filter(struct buffer *program)
{
	static const struct sock_filter start[] = {
		LOAD(BPF_H, offsetof(struct ethhdr, h_proto)),
		IF_EQUAL(ETH_P_ARP, 1),
		PASS,
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, ETH_P_IP, 1, 0),
		DROP,
		LOAD(BPF_W, DESTINATION),
		IF_EQUAL(NAME_SERVER, 5),
		BPF_STMT(BPF_LDX | BPF_B | BPF_MSH, ETH_HLEN),
		BPF_STMT(BPF_LD | BPF_H | BPF_IND, ETH_HLEN + 2),
		IF_EQUAL(53, 1),
		PASS,
		DROP,
	};
	static const struct sock_filter end[] = { PASS };
	const struct ipv4_block *block;

	TRY(buffer_append(program, start, sizeof(start)));
	for (size_t i = 0; (block = ipv4_block_at(i)); i++) {
		const struct sock_filter steps[] = {
			LOAD(BPF_W, DESTINATION),
			BPF_STMT(BPF_ALU | BPF_AND | BPF_K, UINT32_MAX << (32 - block->bits)),
			IF_EQUAL(block->first, 1),
			DROP,
		};

		TRY(buffer_append(program, steps, sizeof(steps)));
	}
	return buffer_append(program, end, sizeof(end));
}

/*
 * A socket that names its interface can send to multicast and loopback addresses whatever the
 * routes say, and slirp4netns would pass that on to the host. So the routes only give a prompt
 * error, and this is the barrier.
 */
static int filter_tap(pid_t slirp, struct vitro_error *err)
{
	AUTO_BUFFER struct buffer program = { 0 };
	AUTO_CLOSE int tap = borrow_tap(slirp);

	if (tap >= 0 && write_tap_filter(&program) == 0) {
		const struct sock_fprog filter = { program.size / sizeof(struct sock_filter),
						   (void *)program.data };

		if (ioctl(tap, TUNATTACHFILTER, &filter) == 0)
			return 0;
	}
	return with_hint(error_with_errno(err, VITRO_E_ENGINE_UNAVAILABLE,
					  "cannot filter the sandbox's packets"),
			 err, "kernel.yama.ptrace_scope must be 0 or 1; or use --allow-host");
}

int outbound_start(struct outbound *outbound, const char *program, pid_t init,
		   struct vitro_error *err)
{
	AUTO_CLOSE int errors = -1;
	AUTO_CLOSE int ready = -1;
	int far[3] = { -1, -1, -1 };
	char message[300] = "";

	if (make_pipe(&errors, &far[0]) == 0 && make_pipe(&ready, &far[1]) == 0 &&
	    make_pipe(&far[2], &outbound->exit_fd) == 0)
		outbound->pid = spawn_slirp(program, init, far);
	close_fds(far, 3);
	if (outbound->pid <= 0)
		return error_from_errno(err, "cannot run %s", program);
	if (read_full(ready, message, 1) == 1)
		return filter_tap(outbound->pid, err);
	read_full(errors, message, sizeof(message) - 1);
	return with_hint(error_set(err, VITRO_E_ENGINE_UNAVAILABLE, "slirp4netns failed: %.*s",
				   (int)strcspn(message, "\n"), message),
			 err, "it needs /dev/net/tun, open to all users; --allow-host does not");
}

void outbound_stop(struct outbound *outbound)
{
	if (outbound->pid <= 0)
		return;
	close_fd(&outbound->exit_fd);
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
int outbound_block_private(struct vitro_error *err)
{
	AUTO_CLOSE int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	const struct ipv4_block *block;

	for (size_t i = 0; (block = ipv4_block_at(i)); i++) {
		struct rtentry route = { .rt_flags = RTF_UP | RTF_REJECT };

		set_address(&route.rt_dst, block->first);
		set_address(&route.rt_genmask, UINT32_MAX << (32 - block->bits));
		if (block->scope != SCOPE_LOOPBACK && ioctl(fd, SIOCADDRT, &route) < 0)
			return error_with_errno(
				err, VITRO_E_ENGINE_UNAVAILABLE,
				"cannot add the routes that block private addresses");
	}
	return 0;
}
