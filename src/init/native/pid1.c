#include "init/native/pid1.h"

#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <string.h>
#include <sys/mount.h>

#include "base/clock.h"
#include "base/descriptor.h"
#include "base/io.h"
#include "init/native/cgroup_setup.h"
#include "init/native/mount_fd.h"
#include "init/native/netns.h"
#include "init/native/outbound.h"
#include "init/native/rootfs.h"
#include "init/native/sync.h"
#include "init/supervisor/supervisor.h"
#include "init/userns.h"
#include "proto/request.h"

static int make_namespaces(struct vitro_error *err)
{
	if (unshare(CLONE_NEWNS | CLONE_NEWIPC | CLONE_NEWUTS) < 0 ||
	    mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) < 0 ||
	    sethostname(HOSTNAME, strlen(HOSTNAME)) < 0 || setdomainname("", 0) < 0)
		return userns_namespace_error(err);
	return 0;
}

static int open_controllers(const struct cgroup_location *place,
			    struct sandbox_cgroup *sandbox_cgroup, struct vitro_error *err)
{
	for (enum controller i = 0; i < CONTROLLER_COUNT; i++) {
		sandbox_cgroup->dirs[i] = cgroups_open_sandbox(place, i);
		if (sandbox_cgroup->dirs[i] < 0 && place->version != 0 && place->paths[i])
			return error_from_errno(err, "cannot open the cgroup %s", place->paths[i]);
	}
	return 0;
}

/* The sandbox cgroup is used only if its limits have been applied. */
static void choose_enforcers(struct plan *plan, struct sandbox_cgroup *sandbox_cgroup)
{
	const uint32_t by_cgroup = plan->native.cgroups.version == 1 ? BY_CGROUP1 : BY_CGROUP2;
	struct limit *limits = plan->settings.limits;

	sandbox_cgroup->version = plan->native.cgroups.version;
	sandbox_cgroup->is_ours = true;
	if (sandbox_cgroup->version == 0)
		close_fds(sandbox_cgroup->dirs, CONTROLLER_COUNT);
	limits[VITRO_MEMORY].enforcer =
		sandbox_cgroup->dirs[CG_MEMORY] >= 0 ? by_cgroup : BY_WATCHDOG;
	limits[VITRO_CPUS].enforcer = sandbox_cgroup->dirs[CG_CPU] >= 0 ? by_cgroup : BY_WATCHDOG;
	limits[VITRO_PIDS].enforcer = sandbox_cgroup->dirs[CG_PIDS] >= 0 ? by_cgroup : BY_RLIMIT;
	limits[VITRO_DISK].enforcer = BY_WATCHDOG;
}

static int join_network(struct plan *plan, int owner, struct vitro_error *err)
{
	AUTO_CLOSE int network = -1;

	TRY(sync_await(owner, &plan->native.cgroups, &network, err));
	if (plan->network.slirp)
		return outbound_block_private(err);
	return setns(network, CLONE_NEWNET) < 0 ? userns_namespace_error(err) : 0;
}

/* Order matters: the host's paths are opened while this is still the caller's user. */
static int build_sandbox(struct plan *plan, struct sources *sources,
			 struct supervisor_options *options, struct vitro_error *err)
{
	struct cgroup_location *place = &plan->native.cgroups;
	AUTO_CLOSE int here = -1;
	AUTO_CLOSE int root = -1;
	bool is_cgroup_late;

	TRY(make_namespaces(err));
	if (plan->network.slirp)
		TRY(netns_loopback_up(err));
	if (!plan->ids.privileged)
		TRY(sources_open(sources, plan, err));
	TRY(sources_open_system(sources, plan, err));

	TRY(sync_await(options->owner, place, NULL, err));
	is_cgroup_late = place->is_pending;
	TRY(uppers_open(sources, plan, err));
	TRY(open_controllers(place, &options->sandbox_cgroup, err));
	here = open(".", O_PATH | O_CLOEXEC);
	TRY(userns_take_root(&plan->ids, err));
	TRY(root = rootfs_assemble(plan, sources, here, &options->files, err));

	TRY(sync_await(options->owner, place, NULL, err));
	if (is_cgroup_late)
		TRY(open_controllers(place, &options->sandbox_cgroup, err));
	choose_enforcers(plan, &options->sandbox_cgroup);
	TRY(rootfs_enter(plan, sources, root, &options->sandbox_cgroup, &options->files, err));
	/* The cpuset exists only so that runtimes can see it. */
	close_fd(&options->sandbox_cgroup.dirs[CG_CPUSET]);

	return join_network(plan, options->owner, err);
}

/*
 * Unmounting an overlay syncs the whole file system below it, which files that are about to be
 * discarded do not need. The keeper never reads this message, so the mounts last until its socket
 * is closed, and the kernel releases them after the keeper's leases.
 */
static void defer_unmount(int owner)
{
	AUTO_CLOSE int mounts = open("/proc/self/ns/mnt", O_RDONLY | O_CLOEXEC);

	if (mounts >= 0)
		send_with_fds(owner, "", 1, &mounts, 1);
}

int pid1_main(struct plan *plan, struct sources *sources, int owner)
{
	struct supervisor_options options = {
		.owner = owner,
		.control_fd = FD_CONTROL,
		.settings = &plan->settings,
		.is_confining = true,
		.has_one_id = has_one_id(&plan->ids),
		.seal = rootfs_seal,
		.make_read_only = attach_read_only,
	};
	struct supervisor *sup = NULL;
	struct exit_reason exit_reason;
	struct launched launched;
	struct vitro_error err;
	int status;

	/*
	 * Close the keeper's own descriptors. The other end of `owner` was the last that it opened.
	 */
	close(FD_KEEPER_CONN);
	close_range(FD_CONTROL + 1, (unsigned)owner - 1, 0);
	status = build_sandbox(plan, sources, &options, &err);
	if (status == 0)
		status = supervisor_create(&options, &sup, &err);
	launched = launched_from(&plan->settings);
	answer_send(owner, status, readiness_codec, &launched, &err);
	/*
	 * Exiting with one of the keeper's sync messages unread would reset the socket and lose the
	 * answer.
	 */
	if (status < 0)
		wait_for_fd(owner, POLLRDHUP, NEVER);
	if (status < 0 || supervisor_run(sup, &exit_reason) < 0)
		return EXIT_FAILURE;
	frame_send(owner, FRAME_EXIT_REASON, exit_reason_codec, &exit_reason);
	if (exit_reason.purpose == STOP_TO_REMOVE || exit_reason.purpose == STOP_TO_ROLL_BACK)
		defer_unmount(owner);
	return EXIT_SUCCESS;
}
