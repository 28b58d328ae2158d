#include "init/native/netns.h"

#include <fcntl.h>
#include <linux/rtnetlink.h>
#include <net/if.h>
#include <netinet/in.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/io.h"
#include "init/userns.h"

#define LOOPBACK_INDEX 1
#define CHILD_STACK_SIZE (64U << 10)

struct netns_job {
	int userns;
	const struct id_map *groups;
	int result; /* the namespace, or an error's code */
	struct vitro_error *err;
};

int netns_loopback_up(struct vitro_error *err)
{
	struct ifreq request = { .ifr_name = "lo",
				 .ifr_flags = IFF_UP | IFF_LOOPBACK | IFF_RUNNING };
	AUTO_CLOSE int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);

	if (fd < 0 || ioctl(fd, SIOCSIFFLAGS, &request) < 0)
		return error_with_errno(err, VITRO_E_ENGINE_UNAVAILABLE,
					"cannot bring up the loopback interface");
	/* As under Docker, any user may listen on port 80. Without this, only root can. */
	write_text(AT_FDCWD, "/proc/sys/net/ipv4/ip_unprivileged_port_start", "0");
	return 0;
}

/*
 * Lets every group open ICMP echo sockets. The kernel compares ids as the host has them, and a map
 * need not keep their order.
 */
static void allow_ping(const struct id_map *groups)
{
	const struct id_range *lowest = groups->ranges;
	const struct id_range *highest = groups->ranges;
	char range[32];

	for (size_t i = 1; i < groups->count; i++) {
		if (groups->ranges[i].outside < lowest->outside)
			lowest = &groups->ranges[i];
		if (groups->ranges[i].outside > highest->outside)
			highest = &groups->ranges[i];
	}
	snprintf(range, sizeof(range), "%u %u", lowest->inside,
		 highest->inside + highest->count - 1);
	write_text(AT_FDCWD, "/proc/sys/net/ipv4/ping_group_range", range);
}

/* The ioctl for this needs an alias such as lo:1, which programs take for a second interface. */
static void add_loopback_address(int route, uint8_t family, const uint8_t *address, size_t size)
{
	struct {
		struct nlmsghdr header;
		struct ifaddrmsg message;
		struct rtattr attribute;
		uint8_t address[sizeof(struct in6_addr)];
	} request = {
		.header = { .nlmsg_len = NLMSG_LENGTH(sizeof(struct ifaddrmsg)) + RTA_LENGTH(size),
			    .nlmsg_type = RTM_NEWADDR,
			    .nlmsg_flags = NLM_F_REQUEST | NLM_F_CREATE },
		.message = { .ifa_family = family,
			     .ifa_prefixlen = family == AF_INET ? 8 : 128,
			     .ifa_scope = RT_SCOPE_HOST,
			     .ifa_index = LOOPBACK_INDEX },
		.attribute = { .rta_len = RTA_LENGTH(size), .rta_type = IFA_LOCAL },
	};

	memcpy(request.address, address, size);
	send(route, &request, request.header.nlmsg_len, 0);
}

/*
 * With AI_ADDRCONFIG, getaddrinfo() refuses a family that has no address but 127.0.0.1 or ::1, even
 * for localhost. So each family that the kernel has gets another: 127.0.1.1 and fe80::1.
 */
static void add_second_addresses(void)
{
	static const uint8_t four[] = { 127, 0, 1, 1 };
	static const uint8_t six[] = { 0xfe, 0x80, [15] = 1 };
	AUTO_CLOSE int route = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE);

	add_loopback_address(route, AF_INET, four, sizeof(four));
	add_loopback_address(route, AF_INET6, six, sizeof(six));
}

static int enter_new_network(int userns, const struct id_map *groups, struct vitro_error *err)
{
	int network;

	if (setns(userns, CLONE_NEWUSER) < 0 || unshare(CLONE_NEWNET) < 0)
		return userns_namespace_error(err);
	TRY(netns_loopback_up(err));
	add_second_addresses();
	allow_ping(groups);
	network = open("/proc/self/ns/net", O_RDONLY | O_CLOEXEC);
	return network < 0 ? error_from_errno(err, "cannot open the sandbox's network") : network;
}

static int run_job(void *context)
{
	struct netns_job *job = context;

	job->result = enter_new_network(job->userns, job->groups, job->err);
	return 0;
}

/*
 * A process cannot leave a user namespace, so a child enters it, sharing our memory and
 * descriptors.
 */
int netns_create(int userns, const struct id_map *groups, struct vitro_error *err)
{
	_Alignas(16) char stack[CHILD_STACK_SIZE];
	struct netns_job job = { .userns = userns, .groups = groups, .err = err };
	int status = -1;
	pid_t pid = clone(run_job, stack + sizeof(stack),
			  CLONE_VM | CLONE_VFORK | CLONE_FILES | SIGCHLD, &job);

	if (pid < 0)
		return error_from_errno(err, "cannot start a process to make the network");
	if (waitpid(pid, &status, 0) != pid || status != 0)
		return error_set(err, VITRO_E_TRANSPORT,
				 "the process that was making the network was killed");
	return job.result;
}
