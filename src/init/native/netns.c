#include "init/native/netns.h"

#include <fcntl.h>
#include <net/if.h>
#include <sched.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/io.h"
#include "init/userns.h"

#define CHILD_STACK_SIZE (64U << 10)

struct netns_job {
	int userns;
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

static int enter_new_network(int userns, struct vitro_error *err)
{
	int network;

	if (setns(userns, CLONE_NEWUSER) < 0 || unshare(CLONE_NEWNET) < 0)
		return userns_namespace_error(err);
	TRY(netns_loopback_up(err));
	network = open("/proc/self/ns/net", O_RDONLY | O_CLOEXEC);
	return network < 0 ? error_from_errno(err, "cannot open the sandbox's network") : network;
}

static int run_job(void *context)
{
	struct netns_job *job = context;

	job->result = enter_new_network(job->userns, job->err);
	return 0;
}

/*
 * A process cannot leave a user namespace, so a child enters it, sharing our memory and
 * descriptors.
 */
int netns_create(int userns, struct vitro_error *err)
{
	_Alignas(16) char stack[CHILD_STACK_SIZE];
	struct netns_job job = { .userns = userns, .err = err };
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
