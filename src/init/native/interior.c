#include "init/native/interior.h"

#include <fcntl.h>
#include <net/if.h>
#include <sched.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/socket.h>

#include "base/descriptor.h"
#include "base/io.h"
#include "init/filter.h"
#include "init/native/attach.h"
#include "init/native/cgroups.h"
#include "init/native/outbound.h"
#include "init/native/root.h"
#include "init/supervisor/supervisor.h"
#include "init/userns.h"
#include "protocol/request.h"

static int make_namespaces(bool has_network, struct vitro_error *err)
{
	int status;

	if (unshare(CLONE_NEWNS | (has_network ? 0 : CLONE_NEWNET) | CLONE_NEWIPC | CLONE_NEWUTS) ==
		    0 &&
	    mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) == 0 &&
	    sethostname(HOSTNAME, strlen(HOSTNAME)) == 0 && setdomainname("", 0) == 0)
		return 0;
	status = error_with_errno(err, VITRO_E_ENGINE_UNAVAILABLE, "cannot set up namespaces");
	if (errno == ENOSPC)
		error_hint(err, "raise the sysctls user.max_{mnt,net,ipc,uts}_namespaces");
	else
		userns_explain_refusal(err);
	return status;
}

static int raise_loopback(struct vitro_error *err)
{
	struct ifreq request = { .ifr_name = "lo",
				 .ifr_flags = IFF_UP | IFF_LOOPBACK | IFF_RUNNING };
	AUTO_CLOSE int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);

	if (fd < 0 || ioctl(fd, SIOCSIFFLAGS, &request) < 0)
		return error_with_errno(err, VITRO_E_ENGINE_UNAVAILABLE, "cannot raise loopback");
	/* As under Docker, any user may listen on port 80. Without this, only root can. */
	write_text(AT_FDCWD, "/proc/sys/net/ipv4/ip_unprivileged_port_start", "0");
	return 0;
}

static int await_keeper(struct plan *plan, int owner, struct vitro_error *err)
{
	bool has_cgroups;

	if (read(owner, &has_cgroups, sizeof(has_cgroups)) != sizeof(has_cgroups))
		return error_set(err, VITRO_E_TRANSPORT, "the sandbox's keeper has gone");
	if (!has_cgroups)
		cgroups_give_up(&plan->native.cgroups);
	return 0;
}

static int open_box(struct plan *plan, struct box *box, struct vitro_error *err)
{
	const struct cgroup_place *place = &plan->native.cgroups;
	const uint32_t cgroup = place->version == 1 ? BY_CGROUP1 : BY_CGROUP2;
	struct limit *limits = plan->settings.limits;

	box->version = place->version;
	box->is_ours = true;
	for (enum controller i = 0; i < CONTROLLER_COUNT; i++) {
		box->dirs[i] = cgroups_open_box(place, i);
		if (box->dirs[i] < 0 && place->version != 0 && place->paths[i])
			return error_from_errno(err, "cannot open the cgroup %s", place->paths[i]);
	}
	limits[VITRO_MEMORY].enforcer = box->dirs[CG_MEMORY] >= 0 ? cgroup : BY_WATCHDOG;
	limits[VITRO_CPUS].enforcer = box->dirs[CG_CPU] >= 0 ? cgroup : BY_WATCHDOG;
	limits[VITRO_PIDS].enforcer = box->dirs[CG_PIDS] >= 0 ? cgroup : BY_RLIMIT;
	limits[VITRO_DISK].enforcer = BY_WATCHDOG;
	return 0;
}

/* Order matters: the host's paths are opened while this is still the caller's user. */
static int build(struct plan *plan, struct sources *sources, struct premises *premises,
		 struct vitro_error *err)
{
	AUTO_CLOSE int here = -1;

	TRY(make_namespaces(plan->network.slirp, err));
	TRY(raise_loopback(err));
	if (!plan->ids.privileged)
		TRY(sources_open(sources, plan, err));
	TRY(await_keeper(plan, premises->owner, err));
	if (plan->network.slirp)
		TRY(outbound_fence(err));
	TRY(uppers_open(sources, err));
	TRY(open_box(plan, &premises->box, err));
	here = open(".", O_PATH | O_CLOEXEC);
	TRY(userns_take_root(&plan->ids, err));
	TRY(root_enter(plan, sources, here, &premises->box, &premises->files, err));
	/* It was made only to be seen. */
	close_fd(&premises->box.dirs[CG_CPUSET]);
	return 0;
}

int interior_main(struct plan *plan, struct sources *sources, int owner)
{
	struct premises premises = {
		.owner = owner,
		.door = FD_DOOR,
		.settings = &plan->settings,
		.is_confining = true,
		.has_one_id = has_one_id(&plan->ids),
		.seal = root_seal,
		.make_read_only = attach_read_only,
		.load_filter = filter_load,
	};
	struct supervisor *sup = NULL;
	struct farewell farewell;
	struct vitro_error err;
	int status;

	/* The keeper's own descriptors. The other end of `owner` was the last that it opened. */
	close(FD_TETHER);
	close_range(FD_DOOR + 1, (unsigned)owner - 1, 0);
	status = build(plan, sources, &premises, &err);
	if (status == 0)
		status = supervisor_create(&premises, &sup, &err);
	answer_send(owner, status, limits_codec, plan->settings.limits, &err);
	if (status < 0 || supervisor_run(sup, &farewell) < 0)
		return EXIT_FAILURE;
	frame_send(owner, FRAME_FAREWELL, farewell_codec, &farewell);
	return EXIT_SUCCESS;
}
