#include "init/native/snapshot_mounts.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>

#include "base/missing.h"
#include "fs/path.h"
#include "fs/transfer/attributes.h"
#include "fs/transfer/xattrs.h"
#include "fs/walk.h"

/* A marker in the overlay's work directory, which a rollback discards with the upper one. */
#define RESTORED_MARK "restored"
#define DIRECTORY_FLAGS (O_RDONLY | O_DIRECTORY | O_CLOEXEC)

struct mount_name {
	char text[32];
};

static struct mount_name mount_name(size_t index)
{
	struct mount_name name;

	snprintf(name.text, sizeof(name.text), "snapshot%zu", index);
	return name;
}

int snapshots_attach(const struct sources *sources, struct vitro_error *err)
{
	for (size_t i = 0; i < sources->snapshot_count; i++) {
		AUTO_CLOSE int tree = sources->snapshots[i];
		const struct mount_name name = mount_name(i);

		if (mkdir(name.text, 0755) < 0 ||
		    move_mount(tree, "", AT_FDCWD, name.text, MOVE_MOUNT_F_EMPTY_PATH) < 0)
			return error_from_errno(err, "cannot mount the sandbox's snapshot");
	}
	return 0;
}

static int find_real_path(int root, int place, struct file_layer *layer)
{
	char top[PATH_MAX] = "", path[PATH_MAX] = "";

	if (root >= 0 && (readlink(path_of_fd(root).text, top, sizeof(top) - 1) < 0 ||
			  readlink(path_of_fd(place).text, path, sizeof(path) - 1) < 0))
		return -1;
	layer->real_path = strdup(strlen(path) > strlen(top) ? path + strlen(top) : "/");
	return layer->real_path ? 0 : -1;
}

int snapshots_add(const struct plan *plan, int root, int place, struct file_layer *layer,
		  struct buffer *options)
{
	TRY(find_real_path(root, place, layer));
	for (size_t i = 0; i < plan->native.snapshots.count; i++) {
		AUTO_CLOSE int top = open(mount_name(i).text, O_PATH | O_CLOEXEC);
		AUTO_CLOSE int part = open_resolved(top, layer->real_path, O_PATH | O_DIRECTORY,
						    RESOLVE_IN_ROOT | RESOLVE_NO_SYMLINKS);
		int *slot;

		if (part < 0 && errno == ENOENT)
			continue;
		/* Anything but a directory hides what the layers below have there. */
		if (part < 0)
			return errno == ENOTDIR || errno == ELOOP ? 0 : -1;
		TRY(buffer_printf(options, "%s%s",
				  options->size ? ":" : "lowerdir=", path_of_fd(part).text));
		if (!(slot = ARRAY_ADD(layer->snapshots, layer->snapshot_count)))
			return -1;
		*slot = take_fd(&part);
	}
	return 0;
}

int snapshots_restore_top(const struct file_layer *layer, int work)
{
	AUTO_XATTRS struct xattrs xattrs = { 0 };
	AUTO_CLOSE int from = -1, to = -1;
	struct stat st;

	if (layer->snapshot_count == 0 || faccessat(work, RESTORED_MARK, F_OK, AT_EACCESS) == 0)
		return 0;
	TRY(from = openat(layer->snapshots[0], ".", DIRECTORY_FLAGS));
	TRY(to = openat(layer->upper, ".", DIRECTORY_FLAGS));
	TRY(fstat(from, &st));
	TRY(xattrs_read(from, &xattrs));
	TRY(xattrs_write(to, &xattrs));
	TRY(set_attributes(
		to, &(struct attributes){ st.st_uid, st.st_gid, st.st_mode & 07777, st.st_mtim }));
	return mkdirat(work, RESTORED_MARK, 0700);
}

bool snapshots_are_empty(const struct file_layer *layer)
{
	for (size_t i = 0; i < layer->snapshot_count; i++)
		if (!is_empty_directory(layer->snapshots[i]))
			return false;
	return true;
}
