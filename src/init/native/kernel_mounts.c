/*
 * The three directories come from the skeleton, and nothing can replace a mount point, so these
 * paths cannot contain symbolic links from an image or a workload.
 */
#include "init/native/kernel_mounts.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/missing.h"
#include "fs/path.h"
#include "init/native/mount_fd.h"

#define PROC NEW_ROOT "/proc"
#define DEV NEW_ROOT "/dev"
#define SYS NEW_ROOT "/sys"
#define NO_SUID_DEV_EXEC (MS_NOSUID | MS_NODEV | MS_NOEXEC)
#define PTS_OPTIONS "newinstance,ptmxmode=0666,mode=0620,max=256"

static int bind_path(const char *source, const char *target)
{
	return mount(source, target, NULL, MS_BIND | MS_REC, NULL);
}

static int make_read_only(const char *path)
{
	struct mount_attr attr = { .attr_set = MOUNT_ATTR_RDONLY | MOUNT_ATTR_NOSUID |
					       MOUNT_ATTR_NOEXEC };

	return mount_setattr(AT_FDCWD, path, AT_RECURSIVE, &attr, sizeof(attr));
}

/* The files that only the machine's root can use need no mask, since nobody inside is that. */
static int mount_proc(struct vitro_error *err)
{
	if (mount("proc", PROC, "proc", NO_SUID_DEV_EXEC, NULL) < 0)
		return with_hint(
			error_with_errno(err, VITRO_E_ENGINE_UNAVAILABLE, "cannot mount /proc"),
			err,
			"the kernel refuses that where parts of /proc are masked, as in a container: "
			"start it with --security-opt systempaths=unconfined (Podman: unmask=ALL)");
	if (bind_path(PROC "/sys", PROC "/sys") < 0 || make_read_only(PROC "/sys") < 0 ||
	    (bind_path(DEV "/null", PROC "/keys") < 0 && errno != ENOENT))
		return error_from_errno(err, "cannot protect /proc");
	return 0;
}

static int mount_dev(void)
{
	static const char *const directories[] = { "dev", "dev/mqueue", "dev/pts", "dev/shm" };
	static const char *const devices[] = { "null", "zero", "full", "random", "urandom", "tty" };
	static const char *const links[][2] = {
		{ "/proc/self/fd", "dev/fd" },	     { "/proc/self/fd/0", "dev/stdin" },
		{ "/proc/self/fd/1", "dev/stdout" }, { "/proc/self/fd/2", "dev/stderr" },
		{ "pts/ptmx", "dev/ptmx" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(directories); i++)
		TRY(mkdir(directories[i], 0755));
	for (size_t i = 0; i < ARRAY_SIZE(links); i++)
		TRY(symlink(links[i][0], links[i][1]));
	TRY(bind_path("dev", DEV));
	for (size_t i = 0; i < ARRAY_SIZE(devices); i++) {
		char target[32];
		const char *source = target + sizeof(NEW_ROOT) - 1;

		snprintf(target, sizeof(target), DEV "/%s", devices[i]);
		TRY(mknod(target, S_IFREG | 0666, 0));
		TRY(bind_path(source, target));
	}
	/* A device on a read-only mount still takes writes, but not a chmod. */
	TRY(make_read_only(DEV));
	/* Message queues work without their directory, and a kernel may have neither. */
	mount("mqueue", DEV "/mqueue", "mqueue", NO_SUID_DEV_EXEC, NULL);
	/* Group 5 is tty, which a sandbox with one id does not have. */
	if (mount("devpts", DEV "/pts", "devpts", MS_NOSUID | MS_NOEXEC, PTS_OPTIONS ",gid=5") == 0)
		return 0;
	return mount("devpts", DEV "/pts", "devpts", MS_NOSUID | MS_NOEXEC, PTS_OPTIONS);
}

/* Runtimes size themselves by these files. The JVM looks at none unless it finds a cpuset too. */
static int mount_cgroups(const struct sandbox_cgroup *cgroup)
{
	if (cgroup->version == 2)
		return bind_path(path_of_fd(cgroup->dirs[CG_CPUACCT]).text, SYS "/fs/cgroup");
	for (enum controller i = 0; i < CONTROLLER_COUNT; i++) {
		char target[48];

		if (cgroup->dirs[i] < 0)
			continue;
		snprintf(target, sizeof(target), SYS "/fs/cgroup/%s", controller_name(i));
		TRY(mkdir(target, 0755));
		TRY(bind_path(path_of_fd(cgroup->dirs[i]).text, target));
	}
	return 0;
}

/* This is not a real sysfs, which would list the machine's hardware. */
static int mount_sys(const struct sandbox_cgroup *cgroup)
{
	static const char *const directories[] = {
		"sys",
		"sys/fs",
		"sys/fs/cgroup",
		"sys/devices",
		"sys/devices/system",
		"sys/devices/system/cpu",
		"sys/kernel",
		"sys/kernel/mm",
		"sys/kernel/mm/transparent_hugepage",
	};
	/* Runtimes and allocators tune themselves by these. */
	static const char *const shown[] = { SYS "/devices/system/cpu",
					     SYS "/kernel/mm/transparent_hugepage" };

	for (size_t i = 0; i < ARRAY_SIZE(directories); i++)
		TRY(mkdir(directories[i], 0755));
	TRY(bind_path("sys", SYS));
	for (size_t i = 0; i < ARRAY_SIZE(shown); i++)
		if (bind_path(shown[i] + strlen(NEW_ROOT), shown[i]) < 0 && errno != ENOENT)
			return -1;
	TRY(mount_cgroups(cgroup));
	return make_read_only(SYS);
}

int mount_kernel_directories(const struct sandbox_cgroup *cgroup, struct strlist *foreign,
			     struct vitro_error *err)
{
	if (mount_dev() < 0)
		return error_with_errno(err, VITRO_E_ENGINE_UNAVAILABLE, "cannot set up /dev");
	TRY(mount_proc(err));
	if (mount_sys(cgroup) < 0)
		return error_with_errno(err, VITRO_E_ENGINE_UNAVAILABLE, "cannot set up /sys");
	if (strlist_add(foreign, "/proc") < 0 || strlist_add(foreign, "/dev") < 0 ||
	    strlist_add(foreign, "/sys") < 0)
		return error_no_memory(err);
	return 0;
}
