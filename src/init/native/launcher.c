/*
 * The keeper's half of a start. It clones the process that becomes PID 1, and while that mounts,
 * it works ahead on another CPU, in three steps that PID 1 awaits one by one: ids and folders, the
 * limits, and the network.
 */
#include "init/native/launcher.h"

#include <sched.h>
#include <signal.h>
#include <sys/mount.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/cpu.h"
#include "base/descriptor.h"
#include "init/native/cgroups.h"
#include "init/native/interior.h"
#include "init/native/network.h"
#include "init/native/outbound.h"
#include "init/native/sources.h"
#include "init/reclaim.h"
#include "init/userns.h"
#include "protocol/request.h"

struct sandbox {
	pid_t pid;
	int userns;
	struct outbound outbound;
	struct timespec began;
};

static void settle_in(struct plan *plan)
{
	if (plan->native.cgroups.is_scope && cgroups_settle_in_scope(&plan->native.cgroups) < 0)
		cgroups_give_up(&plan->native.cgroups);
}

/* A cgroup that cannot be had is no failure: the watchdog takes over, and the result says so. */
static int clone_init(struct plan *plan, pid_t *pid, struct vitro_error *err)
{
	/* slirp4netns finds the network that it connects by a process in it. */
	const uint64_t flags = CLONE_NEWPID | (plan->network.slirp ? CLONE_NEWNET : 0);
	struct cgroup_place *place = &plan->native.cgroups;
	AUTO_CLOSE int cgroup = -1;

	if (cgroups_begin(place, &cgroup) < 0)
		cgroups_give_up(place);
	if (cgroup >= 0 && userns_fork(flags, cgroup, pid, err) == 0)
		return 0;
	if (cgroup >= 0)
		cgroups_give_up(place);
	return userns_fork(flags, -1, pid, err);
}

/* If PID 1 has failed meanwhile, its answer is waiting, and says why. */
static void report_step(const struct plan *plan, int owner, int network)
{
	const bool has_cgroups = plan->native.cgroups.version != 0;

	send_with_fds(owner, &has_cgroups, sizeof(has_cgroups), &network, network >= 0);
}

static int prepare_outside(struct plan *plan, struct sandbox *sandbox,
			   const struct sources *sources, int owner, struct vitro_error *err)
{
	AUTO_CLOSE int network = -1;

	TRY(userns_map(sandbox->pid, &plan->ids, err));
	sandbox->userns = userns_open(sandbox->pid);
	if (sandbox->userns < 0)
		return error_from_errno(err, "cannot open the sandbox's user namespace");
	if (plan->ids.privileged)
		TRY(sources_map_ids(sources, plan, sandbox->userns, err));
	if (plan->network.slirp)
		TRY(outbound_start(&sandbox->outbound, plan->network.slirp, sandbox->pid, err));
	TRY(uppers_create(plan, err));
	if (cgroups_make_box(plan) < 0)
		cgroups_give_up(&plan->native.cgroups);
	report_step(plan, owner, -1);

	if (cgroups_set_limits(plan) < 0)
		cgroups_give_up(&plan->native.cgroups);
	report_step(plan, owner, -1);

	if (!plan->network.slirp)
		TRY(network = network_create(sandbox->userns, err));
	report_step(plan, owner, network);
	return 0;
}

static int create(struct plan *plan, void **created, int *owner, struct launched *launched,
		  struct vitro_error *err)
{
	AUTO(sources_close) struct sources sources = { 0 };
	struct sandbox *sandbox = *created = calloc(1, sizeof(*sandbox));
	AUTO_CLOSE int far = -1;

	if (!sandbox)
		return error_no_memory(err);
	sandbox->userns = -1;
	clock_gettime(CLOCK_REALTIME_COARSE, &sandbox->began);
	/* A new mount namespace keeps the current folder, and PID 1 could not find it by path. */
	if (make_socket_pair(SOCK_SEQPACKET, owner, &far) < 0 || fchdir(FD_STATE) < 0)
		return error_from_errno(err, "cannot start the sandbox");
	if (plan->ids.privileged)
		TRY(sources_open(&sources, plan, err));
	TRY(clone_init(plan, &sandbox->pid, err));
	if (sandbox->pid == 0)
		_exit(interior_main(plan, &sources, far));
	move_to_another_cpu(sandbox->pid);
	close_fd(&far);
	close(FD_DOOR);
	launched->pid = sandbox->pid;

	TRY(prepare_outside(plan, sandbox, &sources, *owner, err));
	return keeper_await(*owner, launched, err);
}

/* With root's id-mapped mounts, or with one id, no file can have got another owner. */
static void reclaim_shares(const struct plan *plan, struct timespec since)
{
	const bool has_subids = plan->ids.users.program != NULL;
	const struct claim claim = { since, has_subids, has_subids, getuid(), getgid() };

	for (size_t i = 0; i < plan->native.mount_count; i++) {
		const struct plan_mount *mount = &plan->native.mounts[i];

		if (mount->kind == MOUNT_SHARED && !(mount->attributes & MOUNT_ATTR_RDONLY))
			reclaim_tree(mount->source, &claim);
	}
}

static void destroy(const struct plan *plan, void *created)
{
	AUTO_FREE struct sandbox *sandbox = created;

	if (!sandbox)
		return;
	/* The kernel lets PID 1 be reaped only when all else in its namespace has been. */
	if (sandbox->pid > 0 && kill(sandbox->pid, SIGKILL) == 0)
		waitpid(sandbox->pid, NULL, 0);
	outbound_stop(&sandbox->outbound);
	cgroups_remove(&plan->native.cgroups);
	/* An ordinary user has power over the files of subuids only from within. */
	if (!plan->ids.privileged && sandbox->userns >= 0)
		setns(sandbox->userns, CLONE_NEWUSER);
	if (sandbox->userns >= 0 && plan->takes_commands)
		reclaim_shares(plan, sandbox->began);
}

const struct launcher native_launcher = {
	.settle_in = settle_in,
	.create = create,
	.destroy = destroy,
};
