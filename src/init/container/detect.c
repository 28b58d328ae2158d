#include "init/container/detect.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysinfo.h>
#include <sys/vfs.h>

#include "base/io.h"
#include "fs/path.h"

#define MOUNT "/sys/fs/cgroup"
/* cgroup v1 spells "no limit" as a number above this. */
#define UNLIMITED (INT64_C(1) << 62)

static int open_cgroup(const char *path, long magic)
{
	AUTO_CLOSE int dir = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	struct statfs type;

	return dir >= 0 && fstatfs(dir, &type) == 0 && type.f_type == magic ? take_fd(&dir) : -1;
}

static void open_controllers(struct sandbox_cgroup *cgroup)
{
	int unified = open_cgroup(MOUNT, CGROUP2_SUPER_MAGIC);

	cgroup->version = unified >= 0 ? 2 : 1;
	for (enum controller i = 0; i < CONTROLLER_COUNT; i++) {
		char path[48];

		snprintf(path, sizeof(path), MOUNT "/%s", controller_name(i));
		cgroup->dirs[i] = unified >= 0 || i == CG_CPUSET
					  ? unified
					  : open_cgroup(path, CGROUP_SUPER_MAGIC);
	}
}

static int64_t read_cpus(const struct sandbox_cgroup *cgroup)
{
	int dir = cgroup->dirs[CG_CPU];
	int64_t quota = read_number(dir, cgroup->version == 1 ? "cpu.cfs_quota_us" : "cpu.max", "");
	int64_t period = cgroup->version == 1 ? read_number(dir, "cpu.cfs_period_us", "") : -1;
	char text[64];

	if (cgroup->version == 2 && read_text(dir, "cpu.max", text, sizeof(text)) > 0)
		period = text_number(text + strcspn(text, " "), "");
	return quota > 0 && period > 0 ? quota * MILLICPUS / period : -1;
}

/* A memory limit does not count if the workload can exceed it by swapping. */
static bool can_swap(const struct sandbox_cgroup *cgroup, int64_t memory)
{
	int dir = cgroup->dirs[CG_MEMORY];
	struct sysinfo machine;

	if (sysinfo(&machine) == 0 && machine.totalswap == 0)
		return false;
	if (cgroup->version == 2)
		return read_number(dir, "memory.swap.max", "") != 0;
	return read_number(dir, "memory.memsw.limit_in_bytes", "") != memory;
}

/* Returns -1 if there is no such limit. */
static int64_t read_limit(const struct sandbox_cgroup *cgroup, enum vitro_limit limit)
{
	int64_t value = -1;

	if (limit == VITRO_MEMORY)
		value = read_number(cgroup->dirs[CG_MEMORY],
				    cgroup->version == 1 ? "memory.limit_in_bytes" : "memory.max",
				    "");
	else if (limit == VITRO_CPUS)
		value = read_cpus(cgroup);
	else if (limit == VITRO_PIDS)
		value = read_number(cgroup->dirs[CG_PIDS], "pids.max", "");
	return value < UNLIMITED ? value : -1;
}

/* If a limit is not the container's own, its controller's counters may include other processes. */
static void ignore_controller(struct sandbox_cgroup *cgroup, enum vitro_limit limit)
{
	if (limit == VITRO_MEMORY)
		cgroup->dirs[CG_MEMORY] = -1;
	if (limit == VITRO_CPUS)
		cgroup->dirs[CG_CPU] = cgroup->dirs[CG_CPUACCT] = -1;
	if (limit == VITRO_PIDS)
		cgroup->dirs[CG_PIDS] = -1;
}

void detect_enforcers(struct sandbox_cgroup *cgroup, struct limit limits[LIMIT_COUNT])
{
	open_controllers(cgroup);
	for (enum vitro_limit i = 0; i < LIMIT_COUNT; i++) {
		int64_t found = read_limit(cgroup, i);
		/* The supervisor is one of the processes. */
		bool holds = found >= 0 && (uint64_t)found <= limits[i].value + (i == VITRO_PIDS) &&
			     !(i == VITRO_MEMORY && can_swap(cgroup, found));

		limits[i].enforcer = holds ? BY_ENGINE : BY_WATCHDOG;
		if (!holds)
			ignore_controller(cgroup, i);
	}
}

void detect_limits(struct sandbox_cgroup *cgroup, struct limit limits[LIMIT_COUNT])
{
	open_controllers(cgroup);
	for (enum vitro_limit i = 0; i < LIMIT_COUNT; i++) {
		int64_t found = read_limit(cgroup, i);

		limits[i] = (struct limit){ .enforcer = BY_NONE };
		if (found > 0)
			limits[i] =
				(struct limit){ .value = (uint64_t)found, .enforcer = BY_ENGINE };
	}
}

/* The root directory is that of the container's own layer, so it is as old as the container. */
struct timespec detect_creation_time(void)
{
	struct timespec now;
	struct statx root;

	if (statx(AT_FDCWD, "/", 0, STATX_BTIME, &root) == 0 && (root.stx_mask & STATX_BTIME))
		return (struct timespec){ root.stx_btime.tv_sec, root.stx_btime.tv_nsec };
	if (statx(AT_FDCWD, "/.dockerenv", 0, STATX_CTIME, &root) == 0)
		return (struct timespec){ root.stx_ctime.tv_sec, root.stx_ctime.tv_nsec };
	clock_gettime(CLOCK_REALTIME_COARSE, &now);
	return now;
}

static int add_layer(struct file_view *files, const char *path)
{
	struct file_layer *layer = ARRAY_ADD(files->layers, files->layer_count);

	if (!layer)
		return -1;
	layer->path = path;
	layer->is_merged = true;
	layer->born = detect_creation_time();
	return layer->upper = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
}

int detect_files(const struct container_mounts *mounts, struct file_view *files,
		 struct vitro_error *err)
{
	int status = strlist_extend(&files->foreign, &mounts->foreign) |
		     strlist_extend(&files->tmpfs, &mounts->tmpfs) |
		     strlist_extend(&files->host_files, &mounts->host_files);

	status |= strlist_add_all(&files->foreign, WORDS("/proc", "/sys", "/dev"));
	/* If nothing is mounted there, the path is the image's, and its changes count. */
	if (is_mount(AT_FDCWD, "/run/secrets"))
		status |= strlist_add(&files->foreign, "/run/secrets");
	if (!strlist_has(&files->tmpfs, "/dev/shm"))
		status |= strlist_add(&files->tmpfs, "/dev/shm");
	if (status < 0 || add_layer(files, "/") < 0)
		return error_from_errno(err, "cannot inspect the container's file system");
	for (size_t i = 0; i < mounts->volumes.count; i++)
		if (add_layer(files, mounts->volumes.items[i]) < 0)
			return error_from_errno(err, "cannot open the volume at %s",
						mounts->volumes.items[i]);
	return 0;
}
