#include "engine/native/cgroup_parent.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <stdio.h>
#include <string.h>
#include <sys/vfs.h>
#include <sys/xattr.h>

#include "base/io.h"
#include "engine/native/systemd_scope.h"
#include "fs/path.h"

#define MOUNT "/sys/fs/cgroup"

static bool list_contains(const char *list, size_t size, const char *word)
{
	for (size_t at = 0; at < size;) {
		size_t length = strcspn(list + at, ", \n:");

		if (length == strlen(word) && memcmp(list + at, word, length) == 0)
			return true;
		at += length + 1;
	}
	return size == 0 && !word[0];
}

/* `membership` is the text of /proc/PID/cgroup, in which v2 is the controller "". */
static bool find_cgroup(const char *membership, const char *controller, char dir[PATH_MAX])
{
	for (const char *line = membership; *line;
	     line += strcspn(line, "\n"), line += *line != '\0') {
		const char *names = strchr(line, ':');
		const char *path = names ? strchr(++names, ':') : NULL;

		if (path && list_contains(names, (size_t)(path - names), controller))
			return snprintf(dir, PATH_MAX, MOUNT "%s%s%.*s", controller[0] ? "/" : "",
					controller, (int)strcspn(path + 1, "\n"),
					path + 1) < PATH_MAX &&
			       !strstr(dir, "/..");
	}
	return false;
}

static int use_v1(const char *membership, const char *name, struct cgroup_location *place)
{
	for (enum controller i = 0; i < CONTROLLER_COUNT; i++) {
		struct statfs type;
		char dir[PATH_MAX];

		if (!find_cgroup(membership, controller_name(i), dir) || statfs(dir, &type) < 0 ||
		    type.f_type != CGROUP_SUPER_MAGIC || access(dir, W_OK) < 0)
			continue;
		place->paths[i] = path_clean(dir, name);
		if (!place->paths[i])
			return -1;
		place->version = 1;
	}
	return 0;
}

/* `file` in `dir` lists the controllers that `path` will have. */
static int use_v2(const char *dir, const char *file, const char *path,
		  struct cgroup_location *place)
{
	AUTO_CLOSE int fd = open(dir, O_PATH | O_CLOEXEC);
	char offered[256];
	ssize_t size = read_text(fd, file, offered, sizeof(offered));

	if (size <= 0 || faccessat(fd, "cgroup.procs", W_OK, 0) < 0 ||
	    !(list_contains(offered, (size_t)size, "memory") ||
	      list_contains(offered, (size_t)size, "pids")))
		return 0;
	for (enum controller i = 0; i < CG_CPUSET; i++)
		if ((i == CG_CPUACCT || list_contains(offered, (size_t)size, controller_name(i))) &&
		    !(place->paths[i] = strdup(path)))
			return -1;
	place->version = 2;
	return 0;
}

static int use_child_of(const char *dir, const char *name, struct cgroup_location *place)
{
	AUTO_FREE char *path = path_clean(dir, name);

	return path ? use_v2(dir, "cgroup.subtree_control", path, place) : -1;
}

/* If systemd is running, it owns every cgroup that it has not marked as delegated. */
static bool is_delegated(const char *dir)
{
	return access("/run/systemd/system", F_OK) < 0 ||
	       getxattr(dir, "user.delegate", NULL, 0) > 0;
}

struct cgroup_name {
	char text[64];
};

/* The PID distinguishes this start from the previous one, whose cgroup may still exist. */
static struct cgroup_name name_cgroup(const char *id, pid_t pid, const char *suffix)
{
	struct cgroup_name name;

	snprintf(name.text, sizeof(name.text), CGROUP_PREFIX "%.12s-%d%s", id, pid, suffix);
	return name;
}

int cgroup_parent_in_scope(const char *id, const struct scope_members *members,
			   struct cgroup_location *place)
{
	const struct cgroup_name unit = name_cgroup(id, members->init, ".scope");
	char membership[PATH_MAX];
	char dir[PATH_MAX];
	char file[32];

	snprintf(file, sizeof(file), "/proc/%d/cgroup", members->init);
	if (!systemd_scope_start(unit.text, members) ||
	    read_text(AT_FDCWD, file, membership, sizeof(membership)) < 0 ||
	    !find_cgroup(membership, "", dir) || strcmp(path_last_name(dir), unit.text) != 0)
		return 0;
	TRY(use_v2(dir, "cgroup.controllers", dir, place));
	place->is_scope = place->version != 0;
	return 0;
}

int cgroup_parent_find(const char *id, pid_t keeper, struct cgroup_location *place)
{
	const struct cgroup_name name = name_cgroup(id, keeper, "");
	AUTO_FREE char *parent = NULL;
	char membership[4 * PATH_MAX];
	char own[PATH_MAX];
	struct statfs type;

	if (statfs(MOUNT, &type) < 0 ||
	    read_text(AT_FDCWD, "/proc/self/cgroup", membership, sizeof(membership)) < 0)
		return 0;
	if (type.f_type != CGROUP2_SUPER_MAGIC)
		return use_v1(membership, name.text, place);
	if (!find_cgroup(membership, "", own))
		return 0;
	/* A cgroup with a process in it passes no controllers down, unless it is the root. */
	TRY(use_child_of(own, name.text, place));
	if (!(parent = path_clean(own, "..")))
		return -1;
	if (place->version == 0 && path_is_within(parent, MOUNT) && is_delegated(parent))
		TRY(use_child_of(parent, name.text, place));
	place->is_pending = place->version == 0 && systemd_scope_is_available();
	return 0;
}
