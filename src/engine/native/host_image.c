#include "engine/native/host_image.h"

#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/stat.h>

#include "data/engine/host_etc_paths.list.h"
#include "engine/native/layout.h"
#include "fs/path.h"

/*
 * Larger files are cheaper to mount. The loader cache is always copied, so that ldconfig can
 * replace it.
 */
#define MAX_COPY_SIZE (32U << 10)
#define LOADER_CACHE "/etc/ld.so.cache"
#define MIRROR_DEPTH 3
#define MIRROR_MAX 200

static const char *const from_top[] = { "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32" };

static const char *const from_etc[] = { DATA_HOST_ETC_PATHS };

/* Runtimes whose directories in /etc have their version in the name. */
static const char *const versioned[] = { "java*", "python3.*" };

static int bind_read_only(struct native_plan *plan, const char *path, bool is_directory)
{
	AUTO_FREE char *source = realpath(path, NULL);

	if (!source)
		return is_inaccessible(errno) ? 0 : -1;
	TRY(layout_node(plan, path, is_directory ? S_IFDIR | 0755 : S_IFREG | 0644, NULL, 0));
	return layout_mount(plan, MOUNT_SYSTEM, source, path, MOUNT_ATTR_RDONLY);
}

/* Adds one host path unchanged, if it exists and is world-readable. */
static int add_host_path(struct native_plan *plan, const char *path)
{
	char link[PATH_MAX];
	struct stat st;
	ssize_t size;

	if (lstat(path, &st) < 0)
		return is_inaccessible(errno) ? 0 : -1;
	if (!(st.st_mode & S_IROTH))
		return 0;
	if (path[strlen(path) - 1] == '/')
		return layout_directory(plan, path, 0755);
	if (S_ISLNK(st.st_mode) && (size = readlink(path, link, sizeof(link))) > 0)
		return layout_node(plan, path, S_IFLNK, link, (size_t)size);
	if (S_ISDIR(st.st_mode) || (st.st_size > MAX_COPY_SIZE && strcmp(path, LOADER_CACHE) != 0))
		return bind_read_only(plan, path, S_ISDIR(st.st_mode));
	return S_ISREG(st.st_mode) ? layout_copy(plan, path) : 0;
}

static void close_directory(DIR **dir)
{
	if (*dir)
		closedir(*dir);
}

static int add_etc(struct native_plan *plan)
{
	AUTO(close_directory) DIR *etc = opendir("/etc");
	const struct dirent *entry;

	if (!etc && !is_inaccessible(errno))
		return -1;
	for (size_t i = 0; i < ARRAY_SIZE(from_etc); i++)
		TRY(add_host_path(plan, from_etc[i]));
	while (etc && (entry = readdir(etc))) {
		for (size_t i = 0; i < ARRAY_SIZE(versioned); i++) {
			char path[sizeof("/etc/") + NAME_MAX];

			if (entry->d_name[0] != versioned[i][0] ||
			    fnmatch(versioned[i], entry->d_name, 0) != 0)
				continue;
			snprintf(path, sizeof(path), "/etc/%s", entry->d_name);
			TRY(add_host_path(plan, path));
		}
	}
	TRY(layout_text(plan, "/etc/passwd", HOST_PASSWD));
	TRY(layout_text(plan, "/etc/group", HOST_GROUP));
	return layout_text(plan, "/etc/nsswitch.conf",
			   "passwd: files\ngroup: files\nhosts: files dns\n");
}

/*
 * Overlayfs cannot copy up a directory whose owner is unmapped in the sandbox. The top levels are
 * therefore recreated, breadth first, in the skeleton layer, where the sandbox owns them.
 */
static int mirror_directories(struct native_plan *plan)
{
	const size_t top = plan->node_count - 1;
	size_t level_end = plan->node_count;
	int depth = 0;

	for (size_t i = top; i < plan->node_count; i++) {
		AUTO(close_directory) DIR *dir = NULL;
		const struct dirent *entry;

		if (i == level_end) {
			level_end = plan->node_count;
			depth++;
		}
		if (depth == MIRROR_DEPTH)
			break;
		dir = opendir(plan->nodes[i].path);
		while (dir && plan->node_count - top < MIRROR_MAX && (entry = readdir(dir))) {
			AUTO_FREE char *path = NULL;

			if (entry->d_type != DT_DIR || entry->d_name[0] == '.')
				continue;
			path = format_text("%s/%s", plan->nodes[i].path, entry->d_name);
			if (!path || layout_directory(plan, path, 0755) < 0)
				return -1;
		}
	}
	return 0;
}

static int overlay_directory(struct native_plan *plan, const char *path)
{
	AUTO_STRLIST struct strlist lowers = { 0 };

	TRY(strlist_take(&lowers, realpath(path, NULL)));
	TRY(layout_directory(plan, path, 0755));
	return layout_overlay(plan, path, &lowers, true);
}

static int add_usr(struct native_plan *plan, bool privileged)
{
	struct stat local;

	if (privileged) {
		TRY(overlay_directory(plan, "/usr"));
		plan->overlays[plan->overlay_count - 1].is_public = true;
		return 0;
	}
	TRY(bind_read_only(plan, "/usr", true));
	if (lstat("/usr/local", &local) < 0)
		return errno == ENOENT ? 0 : -1;
	if (!S_ISDIR(local.st_mode))
		return 0;
	TRY(overlay_directory(plan, "/usr/local"));
	return mirror_directories(plan);
}

int host_image_plan(struct native_plan *plan, bool privileged)
{
	static const char *const empty[] = { "/home", "/opt", "/run", "/var" };

	for (size_t i = 0; i < ARRAY_SIZE(empty); i++)
		TRY(layout_directory(plan, empty[i], 0755));
	TRY(layout_directory(plan, "/var/tmp", 01777));
	for (size_t i = 0; i < ARRAY_SIZE(from_top); i++)
		TRY(add_host_path(plan, from_top[i]));
	TRY(add_etc(plan));
	return add_usr(plan, privileged);
}
