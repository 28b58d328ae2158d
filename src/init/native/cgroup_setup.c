#include "init/native/cgroup_setup.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/sysinfo.h>

#include "base/clock.h"
#include "base/io.h"
#include "fs/path.h"
#include "fs/walk.h"

#define CPU_PERIOD_US 100000
/* Processes of a sandbox whose keeper was killed may still be exiting. */
#define BUSY_TRIES 200

/* With v2 there is one hierarchy, and it always accounts for CPU time. */
static int open_top(const struct cgroup_location *location)
{
	return open(location->paths[CG_CPUACCT], O_PATH | O_DIRECTORY | O_CLOEXEC);
}

int cgroups_open_sandbox(const struct cgroup_location *location, enum controller controller)
{
	AUTO_CLOSE int top = -1;

	errno = ENOENT;
	if (location->version == 0 || !location->paths[controller])
		return -1;
	top = open(location->paths[controller], O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (top < 0 || location->version == 1)
		return take_fd(&top);
	return openat(top, "box", O_PATH | O_DIRECTORY | O_CLOEXEC);
}

static int move_to_init(int top, pid_t pid)
{
	char text[16];

	snprintf(text, sizeof(text), "%d", pid);
	return write_text(top, "init/cgroup.procs", text);
}

int cgroups_join_scope(const struct cgroup_location *location, const struct scope_members *members)
{
	AUTO_CLOSE int top = open_top(location);

	if (top < 0 || mkdirat(top, "init", 0755) < 0 || move_to_init(top, members->init) < 0)
		return -1;
	return members->keeper ? move_to_init(top, members->keeper) : 0;
}

int cgroups_begin(const struct cgroup_location *location, int *init)
{
	AUTO_BUFFER struct buffer record = { 0 };
	AUTO_CLOSE int top = -1;

	/* systemd removes an empty scope. Other cgroups are recorded first, for a later sweep. */
	if (location->version == 0 || location->is_scope)
		return 0;
	if (wire_encode(cgroup_location_codec, location, &record) < 0 ||
	    pwrite(FD_LEASE, record.data, record.size, 0) != (ssize_t)record.size)
		return -1;
	if (location->version == 1)
		return 0;
	if (mkdir(location->paths[CG_CPUACCT], 0755) < 0 || (top = open_top(location)) < 0 ||
	    mkdirat(top, "init", 0755) < 0)
		return -1;
	return *init = openat(top, "init", O_PATH | O_DIRECTORY | O_CLOEXEC);
}

/* The kernel rounds memory down to pages, so only a higher value means that the write failed. */
static int set_limit(int sandbox_cgroup, const char *file, uint64_t value, const char *suffix)
{
	char text[48];
	int64_t found;

	snprintf(text, sizeof(text), "%llu%s", (unsigned long long)value, suffix);
	TRY(write_text(sandbox_cgroup, file, text));
	found = read_number(sandbox_cgroup, file, "");
	errno = ERANGE;
	return found >= 0 && (uint64_t)found <= value ? 0 : -1;
}

static int limit_memory(int sandbox_cgroup, uint32_t version, uint64_t bytes)
{
	struct sysinfo machine;

	TRY(set_limit(sandbox_cgroup, version == 1 ? "memory.limit_in_bytes" : "memory.max", bytes,
		      ""));
	if (version == 1 ? set_limit(sandbox_cgroup, "memory.memsw.limit_in_bytes", bytes, "") == 0
			 : set_limit(sandbox_cgroup, "memory.swap.max", 0, "") == 0)
		return 0;
	/* This kernel does not account for swap. */
	if (version == 1)
		return set_limit(sandbox_cgroup, "memory.swappiness", 0, "");
	return sysinfo(&machine) == 0 && machine.totalswap == 0 ? 0 : -1;
}

static int limit_cpus(int sandbox_cgroup, uint32_t version, uint64_t millicpus)
{
	uint64_t quota = millicpus * CPU_PERIOD_US / MILLICPUS;

	if (version == 2)
		return set_limit(sandbox_cgroup, "cpu.max", quota, " 100000");
	/* EINVAL means that an ancestor has a lower quota, which limits this cgroup too. */
	return set_limit(sandbox_cgroup, "cpu.cfs_quota_us", quota, "") == 0 || errno == EINVAL
		       ? 0
		       : -1;
}

static int give_to_sandbox(const struct plan *plan, int dir, const char *name)
{
	if (!plan->ids.privileged)
		return 0;
	return fchownat(dir, name, plan->ids.users.ranges[0].outside,
			plan->ids.groups.ranges[0].outside, AT_EMPTY_PATH);
}

/* The supervisor may enter and subdivide the sandbox cgroup, but not change its limits. */
static int delegate_sandbox_cgroup(const struct plan *plan, int sandbox_cgroup)
{
	if (plan->settings.persistent)
		TRY(give_to_sandbox(plan, sandbox_cgroup, ""));
	if (plan->native.cgroups.version == 1)
		return give_to_sandbox(plan, sandbox_cgroup, "tasks");
	TRY(give_to_sandbox(plan, sandbox_cgroup, "cgroup.procs"));
	return give_to_sandbox(plan, sandbox_cgroup, "cgroup.subtree_control");
}

static int make_unified_sandbox_cgroup(const struct plan *plan)
{
	char *const *paths = plan->native.cgroups.paths;
	AUTO_CLOSE int top = open_top(&plan->native.cgroups);
	char controllers[32];

	snprintf(controllers, sizeof(controllers), "%s %s %s", paths[CG_MEMORY] ? "+memory" : "",
		 paths[CG_CPU] ? "+cpu" : "", paths[CG_PIDS] ? "+pids" : "");
	if (top < 0 || write_text(top, "cgroup.subtree_control", controllers) < 0 ||
	    mkdirat(top, "box", 0755) < 0)
		return -1;
	return give_to_sandbox(plan, top, "cgroup.procs");
}

static int set_up_controller(const struct plan *plan, enum controller controller)
{
	const struct cgroup_location *location = &plan->native.cgroups;
	const struct limit *limits = plan->settings.limits;
	AUTO_CLOSE int sandbox_cgroup = -1;

	TRY(sandbox_cgroup = cgroups_open_sandbox(location, controller));
	if (controller == CG_MEMORY)
		TRY(limit_memory(sandbox_cgroup, location->version, limits[VITRO_MEMORY].value));
	if (controller == CG_CPU)
		TRY(limit_cpus(sandbox_cgroup, location->version, limits[VITRO_CPUS].value));
	if (controller == CG_PIDS)
		TRY(set_limit(sandbox_cgroup, "pids.max", limits[VITRO_PIDS].value, ""));
	return controller == CG_CPUSET ? 0 : delegate_sandbox_cgroup(plan, sandbox_cgroup);
}

int cgroups_make_sandbox(const struct plan *plan)
{
	const struct cgroup_location *location = &plan->native.cgroups;

	for (enum controller i = 0; i < CONTROLLER_COUNT && location->version == 1; i++)
		if (location->paths[i] && mkdir(location->paths[i], 0755) < 0 && errno != EEXIST)
			return -1;
	return location->version == 2 ? make_unified_sandbox_cgroup(plan) : 0;
}

int cgroups_set_limits(const struct plan *plan)
{
	const struct cgroup_location *location = &plan->native.cgroups;

	for (enum controller i = 0; i < CONTROLLER_COUNT && location->version != 0; i++)
		if (location->paths[i])
			TRY(set_up_controller(plan, i));
	return 0;
}

void cgroups_give_up(struct cgroup_location *location)
{
	location->version = 0;
}

static int remove_children(const char *path)
{
	AUTO_WALK struct walk walk;
	struct walk_entry entry;

	TRY(walk_start(&walk, AT_FDCWD, path));
	while (walk_next(&walk, &entry) > 0) {
		bool is_cgroup = entry.event != WALK_UNREADABLE && S_ISDIR(entry.st.st_mode);

		if (is_cgroup && unlinkat(entry.dir, entry.name, AT_REMOVEDIR) == 0)
			walk_skip(&walk);
	}
	return 0;
}

static int remove_cgroup(const char *path)
{
	/* The path may come from a file, so it must at least look like one of ours. */
	if (strncmp(path_last_name(path), CGROUP_PREFIX, strlen(CGROUP_PREFIX)) != 0)
		return 0;
	for (int tries = 0; rmdir(path) < 0 && errno != ENOENT; tries++) {
		if (errno != EBUSY || tries == BUSY_TRIES)
			return -1;
		if (tries > 0)
			clock_sleep(5 * MILLISECOND);
		remove_children(path);
	}
	return 0;
}

int cgroups_remove(const struct cgroup_location *location)
{
	int status = 0;

	for (enum controller i = 0; i < CONTROLLER_COUNT && !location->is_scope; i++)
		if (location->paths[i] && remove_cgroup(location->paths[i]) < 0)
			status = -1;
	return status;
}
