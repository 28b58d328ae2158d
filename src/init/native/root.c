#include "init/native/root.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/mount.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/io.h"
#include "base/path.h"
#include "init/native/attach.h"
#include "init/native/kernel_mounts.h"
#include "init/native/overlay.h"
#include "init/userns.h"

/* A tmpfs that becomes the current folder. The pieces are put together in it, by short names. */
static int enter_scaffold(int site, struct vitro_error *err)
{
	AUTO_CLOSE int scaffold = make_tmpfs("mode=755", MOUNT_ATTR_NOSUID | MOUNT_ATTR_NODEV);
	int status;

	if (scaffold >= 0 && attach_at(scaffold, site) == 0 && fchdir(scaffold) == 0 &&
	    mkdir(ROOT_SITE, 0755) == 0 && mkdir(SKELETON, 0755) == 0)
		return 0;
	status = error_with_errno(err, VITRO_E_ENGINE_UNAVAILABLE, "cannot mount a tmpfs");
	userns_explain_refusal(err);
	return status;
}

static int copy_whole(int source, int file)
{
	ssize_t sent;

	while ((sent = sendfile(file, source, NULL, INT32_MAX)) > 0)
		continue;
	return sent < 0 ? -1 : 0;
}

static int make_node(int skeleton, const struct plan_node *node)
{
	const char *name = node->path + 1;
	AUTO_CLOSE int source = -1;
	AUTO_CLOSE int file = -1;

	if (S_ISDIR(node->mode))
		return mkdirat(skeleton, name, node->mode & 07777);
	if (S_ISLNK(node->mode))
		return symlinkat(buffer_text(&node->content), skeleton, name);
	/* What has gone since the plan was made, or lies in a closed folder, is left out. */
	if (node->is_copy && (source = open(node->path, O_RDONLY | O_NOFOLLOW | O_CLOEXEC)) < 0)
		return errno == ENOENT || errno == EACCES ? 0 : -1;
	TRY(file = openat(skeleton, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
			  node->mode & 0777));
	return node->is_copy ? copy_whole(source, file)
			     : write_all(file, node->content.data, node->content.size);
}

static int build_skeleton(const struct native_plan *plan, struct vitro_error *err)
{
	AUTO_CLOSE int skeleton = open(SKELETON, O_PATH | O_CLOEXEC);

	for (size_t i = 0; i < plan->node_count; i++)
		if (make_node(skeleton, &plan->nodes[i]) < 0 && errno != EEXIST)
			return error_from_errno(err, "cannot make the sandbox's %s",
						plan->nodes[i].path);
	return 0;
}

static int add_mount(int root, const struct plan_mount *mount, int *tree, struct file_view *files,
		     struct vitro_error *err)
{
	AUTO_CLOSE int taken = take_fd(tree);

	if (mount->kind == MOUNT_TMPFS)
		taken = make_tmpfs(mount->source, mount->attributes);
	if (taken < 0 || attach_in_root(taken, root, mount->target) < 0)
		return error_from_path(err, "cannot mount %s at %s",
				       mount->kind == MOUNT_TMPFS ? "a tmpfs" : mount->source,
				       mount->target);
	if (mount->kind != MOUNT_SYSTEM &&
	    strlist_add(mount->kind == MOUNT_TMPFS ? &files->tmpfs : &files->foreign,
			mount->target) < 0)
		return error_no_memory(err);
	return 0;
}

static bool is_under_overlays(const struct plan_mount *mount)
{
	return mount->kind == MOUNT_SYSTEM && !path_is_within(mount->target, "/usr/local");
}

static int add_mounts(int root, const struct native_plan *plan, struct sources *sources,
		      bool under_overlays, struct file_view *files, struct vitro_error *err)
{
	for (size_t i = 0; i < plan->mount_count; i++)
		if (is_under_overlays(&plan->mounts[i]) == under_overlays)
			TRY(add_mount(root, &plan->mounts[i], &sources->mounts[i], files, err));
	return 0;
}

/* The old root ends up on top of the new one, so no folder is needed to put it in. */
static int pivot(int root, struct vitro_error *err)
{
	if (fchdir(root) < 0 || syscall(SYS_pivot_root, ".", ".") < 0 ||
	    umount2(".", MNT_DETACH) < 0 || chdir("/") < 0)
		return error_with_errno(err, VITRO_E_ENGINE_UNAVAILABLE,
					"cannot change to the new root");
	return 0;
}

int root_assemble(const struct plan *plan, struct sources *sources, int site,
		  struct file_view *files, struct vitro_error *err)
{
	const struct native_plan *native = &plan->native;
	AUTO_CLOSE int root = -1;

	umask(0);
	TRY(enter_scaffold(site, err));
	TRY(build_skeleton(native, err));
	TRY(overlay_mount(plan, 0, &sources->overlays[0], -1, files, err));
	root = open(ROOT_SITE, O_PATH | O_CLOEXEC);
	if (root < 0)
		return error_from_errno(err, "cannot open the new root");
	TRY(add_mounts(root, native, sources, true, files, err));
	for (size_t i = 1; i < native->overlay_count; i++)
		TRY(overlay_mount(plan, i, &sources->overlays[i], root, files, err));
	return take_fd(&root);
}

int root_enter(const struct plan *plan, struct sources *sources, int root, const struct box *box,
	       struct file_view *files, struct vitro_error *err)
{
	TRY(mount_kernel_folders(box, &files->foreign, err));
	TRY(add_mounts(root, &plan->native, sources, false, files, err));
	return pivot(root, err);
}

/* A mount of a folder onto itself stays writable when the mount that it came from does not. */
static int keep_writable(int root, const char *path)
{
	AUTO_CLOSE int dir = open_in_root(root, path, O_PATH | O_DIRECTORY);
	AUTO_CLOSE int tree = -1;

	if (dir < 0 || !may_be_covered(dir, root))
		return 0;
	TRY(tree = open_tree(dir, "",
			     OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | AT_EMPTY_PATH | AT_RECURSIVE));
	return attach_at(tree, dir);
}

int root_seal(const struct file_view *files, const struct strlist *writable,
	      struct vitro_error *err)
{
	struct mount_attr read_only = { .attr_set = MOUNT_ATTR_RDONLY };
	AUTO_CLOSE int root = open("/", O_PATH | O_CLOEXEC);

	for (size_t i = 0; i < writable->count; i++)
		if (keep_writable(root, writable->items[i]) < 0)
			return error_from_errno(err, "cannot keep %s writable", writable->items[i]);
	for (size_t i = 0; i < files->layer_count; i++) {
		const char *path = files->layers[i].path;

		/* What is on top there is a mount that was asked for. */
		if (i > 0 && (strlist_has(writable, path) || strlist_has(&files->foreign, path) ||
			      strlist_has(&files->tmpfs, path)))
			continue;
		if (mount_setattr(AT_FDCWD, path, 0, &read_only, sizeof(read_only)) < 0)
			return error_from_errno(err, "cannot make %s read-only", path);
	}
	return 0;
}
