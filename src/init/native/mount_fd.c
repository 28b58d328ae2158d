#include "init/native/mount_fd.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "base/cleanup.h"
#include "base/missing.h"
#include "fs/path.h"

int make_tmpfs(const char *options, uint64_t attributes)
{
	AUTO_CLOSE int context = fsopen("tmpfs", FSOPEN_CLOEXEC);
	AUTO_FREE char *copy = strdup(options);

	if (context < 0 || !copy)
		return -1;
	TRY(fsconfig(context, FSCONFIG_SET_STRING, "source", "tmpfs", 0));
	for (char *rest = copy; rest;) {
		char *value = strsep(&rest, ",");
		const char *name = strsep(&value, "=");

		TRY(fsconfig(context, FSCONFIG_SET_STRING, name, value, 0));
	}
	TRY(fsconfig(context, FSCONFIG_CMD_CREATE, NULL, NULL, 0));
	return fsmount(context, FSMOUNT_CLOEXEC, (unsigned)attributes);
}

int attach_at(int tree, int place)
{
	return move_mount(tree, "", place, "", MOVE_MOUNT_F_EMPTY_PATH | MOVE_MOUNT_T_EMPTY_PATH);
}

bool may_be_covered(int place, int root)
{
	struct statfs where;
	struct stat top;
	struct stat st;

	errno = EPERM;
	return fstatfs(place, &where) == 0 && where.f_type != PROC_SUPER_MAGIC &&
	       fstat(place, &st) == 0 && fstat(root, &top) == 0 && !is_same_file(&st, &top);
}

static int make_file_in_root(int root, const char *path)
{
	AUTO_FREE char *parent = path_clean(path, "..");
	AUTO_CLOSE int dir = parent ? make_dirs_in_root(root, parent, 0755) : -1;
	int file = dir < 0 ? -1 : open_in_root(root, path, O_PATH);

	if (file >= 0 || dir < 0 || errno != ENOENT)
		return file;
	return open_in_root(root, path, O_RDONLY | O_CREAT);
}

int attach_in_root(int tree, int root, const char *path)
{
	AUTO_CLOSE int place = -1;
	struct stat st;

	TRY(fstat(tree, &st));
	TRY(place = S_ISDIR(st.st_mode) ? make_dirs_in_root(root, path, 0755)
					: make_file_in_root(root, path));
	return may_be_covered(place, root) ? attach_at(tree, place) : -1;
}

int attach_read_only(int place)
{
	struct mount_attr read_only = { .attr_set = MOUNT_ATTR_RDONLY };
	AUTO_CLOSE int tree =
		open_tree(place, "", OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | AT_EMPTY_PATH);

	TRY(tree);
	TRY(mount_setattr(tree, "", AT_EMPTY_PATH, &read_only, sizeof(read_only)));
	return attach_at(tree, place);
}

int attach_empty(int place)
{
	AUTO_CLOSE int tree =
		make_tmpfs("mode=755", MOUNT_ATTR_RDONLY | MOUNT_ATTR_NOSUID | MOUNT_ATTR_NODEV);

	return tree < 0 ? -1 : attach_at(tree, place);
}
