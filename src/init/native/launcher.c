/*
 * The keeper's half of a start. It clones the process that becomes PID 1, and while that mounts, it
 * works ahead on another CPU: see init/native/sync.h.
 */
#include "init/native/launcher.h"

#include <sched.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/cpu.h"
#include "base/descriptor.h"
#include "base/missing.h"
#include "init/native/cgroup_setup.h"
#include "init/native/mount_sources.h"
#include "init/native/netns.h"
#include "init/native/outbound.h"
#include "init/native/pid1.h"
#include "init/native/sync.h"
#include "init/restore_ownership.h"
#include "init/userns.h"
#include "proto/request.h"

struct sandbox {
	pid_t pid;
	int userns;
	struct outbound outbound;
	struct timespec began;
};

/* A missing cgroup is not an error: the watchdog enforces the limits, and the result says so. */
static int clone_init(struct plan *plan, pid_t *pid, struct vitro_error *err)
{
	/* slirp4netns finds the network that it connects by a process in it. */
	const uint64_t flags = CLONE_NEWPID | (plan->network.slirp ? CLONE_NEWNET : 0);
	struct cgroup_location *place = &plan->native.cgroups;
	AUTO_CLOSE int cgroup = -1;

	if (cgroups_begin(place, &cgroup) < 0)
		cgroups_give_up(place);
	if (cgroup >= 0 && userns_fork(flags, cgroup, pid, err) == 0)
		return 0;
	if (cgroup >= 0)
		cgroups_give_up(place);
	return userns_fork(flags, -1, pid, err);
}

static bool is_writable_share(const struct plan_mount *mount)
{
	return mount->kind == MOUNT_SHARED && !(mount->attributes & MOUNT_ATTR_RDONLY);
}

/*
 * Stopping a unit kills its whole cgroup, so a keeper that has file ownership to restore must leave
 * it.
 */
static bool must_outlive_caller(const struct plan *plan)
{
	for (size_t i = 0; i < plan->native.mount_count; i++)
		if (is_writable_share(&plan->native.mounts[i]))
			return true;
	return plan->settings.persistent;
}

static struct scope_members list_members(const struct plan *plan, const struct sandbox *sandbox)
{
	return (struct scope_members){ sandbox->pid, must_outlive_caller(plan) ? getpid() : 0 };
}

/*
 * Whether the start may go on while systemd makes the scope. A user's systemd moves only that
 * user's processes, so PID 1 must not become a subuid meanwhile. And a keeper that moves too must
 * not start slirp4netns before, which would be left behind.
 */
static bool can_overlap_scope(const struct plan *plan)
{
	const bool is_root_a_subuid =
		plan->ids.users.program && plan->ids.users.ranges[0].inside != 0;

	return plan->native.cgroups.is_pending && !is_root_a_subuid && !must_outlive_caller(plan);
}

static int await_scope(struct plan *plan, const struct sandbox *sandbox, struct vitro_error *err)
{
	const struct scope_members members = list_members(plan, sandbox);
	struct cgroup_location *place = &plan->native.cgroups;
	AUTO_INBOX struct inbox inbox = { 0 };
	struct frame frame;

	*place = (struct cgroup_location){ 0 };
	if (inbox_wait(&inbox, FD_KEEPER_CONN, NEVER, &frame) < 0 ||
	    frame_decode(&frame, cgroup_location_codec, place) < 0)
		return error_with_errno(err, VITRO_E_TRANSPORT,
					"cannot receive the sandbox's systemd scope");
	if (place->is_scope && cgroups_join_scope(place, &members) < 0)
		cgroups_give_up(place);
	return 0;
}

static int make_cgroup(struct plan *plan, const struct sandbox *sandbox, struct vitro_error *err)
{
	if (plan->native.cgroups.is_pending)
		TRY(await_scope(plan, sandbox, err));
	if (cgroups_make_sandbox(plan) < 0)
		cgroups_give_up(&plan->native.cgroups);
	return 0;
}

static int map_ids(const struct plan *plan, struct sandbox *sandbox, const struct sources *sources,
		   struct vitro_error *err)
{
	TRY(userns_map(sandbox->pid, &plan->ids, err));
	sandbox->userns = userns_open(sandbox->pid);
	if (sandbox->userns < 0)
		return error_from_errno(err, "cannot open the sandbox's user namespace");
	return plan->ids.privileged ? sources_map_ids(sources, plan, sandbox->userns, err) : 0;
}

static int make_network(const struct plan *plan, const struct sandbox *sandbox, int *network,
			struct vitro_error *err)
{
	if (!plan->network.slirp)
		TRY(*network = netns_create(sandbox->userns, &plan->ids.groups, err));
	return 0;
}

/*
 * The sandbox cgroup is created first, unless it has to wait for systemd. Then the network is set
 * up meanwhile.
 */
static int set_up_from_outside(struct plan *plan, struct sandbox *sandbox,
			       const struct sources *sources, int owner, struct vitro_error *err)
{
	struct cgroup_location *place = &plan->native.cgroups;
	const bool is_cgroup_late = can_overlap_scope(plan);
	AUTO_CLOSE int network = -1;

	TRY(map_ids(plan, sandbox, sources, err));
	TRY(uppers_create(plan, err));
	if (!is_cgroup_late)
		TRY(make_cgroup(plan, sandbox, err));
	if (plan->network.slirp)
		TRY(outbound_start(&sandbox->outbound, plan->network.slirp, sandbox->pid, err));
	TRY(sync_report(owner, place, -1, err));

	if (is_cgroup_late) {
		TRY(make_network(plan, sandbox, &network, err));
		TRY(make_cgroup(plan, sandbox, err));
	}
	if (cgroups_set_limits(plan) < 0)
		cgroups_give_up(place);
	TRY(sync_report(owner, place, -1, err));

	if (!is_cgroup_late)
		TRY(make_network(plan, sandbox, &network, err));
	return sync_report(owner, place, network, err);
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
	/*
	 * A new mount namespace keeps the current directory, and PID 1 could not find it by path.
	 */
	if (make_socket_pair(SOCK_SEQPACKET, owner, &far) < 0 || fchdir(FD_STATE) < 0)
		return error_from_errno(err, "cannot start the sandbox");
	if (plan->ids.privileged)
		TRY(sources_open(&sources, plan, err));
	TRY(clone_init(plan, &sandbox->pid, err));
	if (sandbox->pid == 0)
		_exit(pid1_main(plan, &sources, far));
	move_to_another_cpu(sandbox->pid);
	close_fd(&far);
	close(FD_CONTROL);
	launched->pid = sandbox->pid;

	if (plan->native.cgroups.is_pending) {
		const struct scope_members members = list_members(plan, sandbox);

		answer_send(FD_KEEPER_CONN, 0, scope_members_codec, &members, NULL);
	}
	TRY(set_up_from_outside(plan, sandbox, &sources, *owner, err));
	return keeper_await(*owner, launched, err);
}

/* With root's id-mapped mounts, or with one id, no file can have got another owner. */
static void restore_share_owners(const struct plan *plan, struct timespec since)
{
	const bool has_subids = plan->ids.users.program != NULL;
	const struct ownership ownership = { since, has_subids, has_subids, getuid(), getgid() };

	for (size_t i = 0; i < plan->native.mount_count; i++)
		if (is_writable_share(&plan->native.mounts[i]))
			restore_ownership(plan->native.mounts[i].source, &ownership);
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
	/* An ordinary user can change the files of subuids only from inside the user namespace. */
	if (!plan->ids.privileged && sandbox->userns >= 0)
		setns(sandbox->userns, CLONE_NEWUSER);
	if (sandbox->userns >= 0 && plan->takes_commands)
		restore_share_owners(plan, sandbox->began);
}

const struct launcher native_launcher = {
	.create = create,
	.destroy = destroy,
};
