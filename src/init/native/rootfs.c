#include "init/native/rootfs.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/io.h"
#include "base/missing.h"
#include "fs/path.h"
#include "init/native/kernel_mounts.h"
#include "init/native/mount_fd.h"
#include "init/native/overlay.h"
#include "init/native/snapshot_mounts.h"
#include "init/userns.h"

/*
 * Mounts the staging tmpfs and makes it the current directory, so that the root can be assembled
 * with short paths.
 */
static int enter_staging_tmpfs(int mount_point, struct vitro_error *err)
{
	AUTO_CLOSE int staging = make_tmpfs("mode=755", MOUNT_ATTR_NOSUID | MOUNT_ATTR_NODEV);
	int status;

	if (staging >= 0 && attach_at(staging, mount_point) == 0 && fchdir(staging) == 0 &&
	    mkdir(NEW_ROOT, 0755) == 0 && mkdir(SKELETON, 0755) == 0)
		return 0;
	status = error_with_errno(err, VITRO_E_ENGINE_UNAVAILABLE, "cannot mount a tmpfs");
	userns_explain_refusal(err);
	return status;
}

static int make_directory(int skeleton, const char *name, const struct plan_node *node)
{
	TRY(mkdirat(skeleton, name, node->mode & 07777));
	if (node->uid == 0 && node->gid == 0)
		return 0;
	if (fchownat(skeleton, name, node->uid, node->gid, 0) < 0)
		return errno == EINVAL ? 0 : -1;
	/* mkdir() ignores the setgid bit. */
	return node->mode & S_ISGID ? fchmodat(skeleton, name, node->mode & 07777, 0) : 0;
}

static int make_node(int skeleton, const struct plan_node *node)
{
	const char *name = node->path + 1;
	AUTO_CLOSE int file = -1;

	if (S_ISDIR(node->mode))
		return make_directory(skeleton, name, node);
	TRY(file = openat(skeleton, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
			  node->mode & 0777));
	return write_all(file, node->content.data, node->content.size);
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

/* Returns whether the skeleton or a sandbox has put a file in place of the host's. */
static bool is_replaced(const struct file_view *files, const char *path)
{
	const struct file_layer *layer = &files->layers[files->layer_count - 1];
	const unsigned resolve = RESOLVE_IN_ROOT | RESOLVE_NO_SYMLINKS;
	AUTO_CLOSE int own = -1;

	while (!path_is_within(path, layer->path))
		layer--;
	path += strlen(layer->path);
	for (size_t i = 0; i <= layer->written_count && own < 0; i++)
		own = open_resolved(layer->lowers[i], path, O_PATH | O_NOFOLLOW, resolve);
	for (size_t i = 0; i < layer->snapshot_count && own < 0; i++)
		own = open_resolved(layer->snapshots[i], path, O_PATH | O_NOFOLLOW, resolve);
	if (own < 0 && !layer->is_copy)
		own = open_resolved(layer->upper, path, O_PATH | O_NOFOLLOW, resolve);
	return own >= 0;
}

static int make_text_mount(const struct plan_mount *mount, size_t index)
{
	struct mount_attr attr = { .attr_set = mount->attributes };
	AUTO_CLOSE int file = -1;
	AUTO_CLOSE int tree = -1;
	char name[32];

	snprintf(name, sizeof(name), "text%zu", index);
	TRY(file = open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644));
	TRY(write_all(file, mount->source, strlen(mount->source)));
	TRY(tree = open_tree(AT_FDCWD, name, OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC));
	TRY(mount_setattr(tree, "", AT_EMPTY_PATH, &attr, sizeof(attr)));
	return take_fd(&tree);
}

static int add_mask(int root, const struct plan_mount *mount, size_t index, int *tree,
		    const struct file_view *files)
{
	AUTO_CLOSE int taken = take_fd(tree);
	AUTO_CLOSE int place = open_resolved(
		root, mount->target, O_PATH | (mount->kind == MOUNT_EMPTY ? O_DIRECTORY : 0),
		RESOLVE_IN_ROOT | RESOLVE_NO_SYMLINKS);

	/* What the supervisor cannot reach now, no workload can. */
	if (place < 0)
		return is_inaccessible(errno) ? 0 : -1;
	if (mount->kind == MOUNT_EMPTY)
		return attach_empty(place);
	if (is_replaced(files, mount->target))
		return 0;
	if (mount->kind == MOUNT_TEXT)
		TRY(taken = make_text_mount(mount, index));
	return attach_at(taken, place);
}

/*
 * The image's mounts go under and over its overlays. The user's mounts go on top, then the project,
 * and then those of the user's that are in it.
 */
enum mount_phase { UNDER_OVERLAYS, OVER_OVERLAYS, ON_TOP, IN_PROJECT };

static const struct plan_overlay *project_of(const struct native_plan *plan)
{
	const struct plan_overlay *last = &plan->overlays[plan->overlay_count - 1];

	return last->is_project ? last : NULL;
}

static enum mount_phase phase_of(const struct native_plan *plan, const struct plan_mount *mount)
{
	const struct plan_overlay *project = project_of(plan);

	if (mount->kind == MOUNT_SYSTEM)
		return UNDER_OVERLAYS;
	if (is_overmount(mount))
		return OVER_OVERLAYS;
	return project && path_is_within(mount->target, project->target) ? IN_PROJECT : ON_TOP;
}

static int add_mounts(int root, const struct native_plan *plan, struct sources *sources,
		      enum mount_phase phase, struct file_view *files, struct vitro_error *err)
{
	for (size_t i = 0; i < plan->mount_count; i++) {
		const struct plan_mount *mount = &plan->mounts[i];

		if (phase_of(plan, mount) != phase)
			continue;
		if (!is_overmount(mount))
			TRY(add_mount(root, mount, &sources->mounts[i], files, err));
		else if (add_mask(root, mount, i, &sources->mounts[i], files) < 0)
			return error_from_errno(err, "cannot mount over %s", mount->target);
	}
	return 0;
}

/* The old root ends up on top of the new one, so no directory is needed to put it in. */
static int pivot(int root, struct vitro_error *err)
{
	if (fchdir(root) < 0 || syscall(SYS_pivot_root, ".", ".") < 0 ||
	    umount2(".", MNT_DETACH) < 0 || chdir("/") < 0)
		return error_with_errno(err, VITRO_E_ENGINE_UNAVAILABLE,
					"cannot change to the new root");
	return 0;
}

int rootfs_assemble(const struct plan *plan, struct sources *sources, int mount_point,
		    struct file_view *files, struct vitro_error *err)
{
	const struct native_plan *native = &plan->native;
	AUTO_CLOSE int root = -1;

	umask(0);
	TRY(enter_staging_tmpfs(mount_point, err));
	TRY(build_skeleton(native, err));
	TRY(snapshots_attach(sources, err));
	TRY(overlay_mount(plan, 0, &sources->overlays[0], -1, files, err));
	root = open(NEW_ROOT, O_PATH | O_CLOEXEC);
	if (root < 0)
		return error_from_errno(err, "cannot open the new root");
	TRY(add_mounts(root, native, sources, UNDER_OVERLAYS, files, err));
	for (size_t i = 1; i < native->overlay_count && !native->overlays[i].is_project; i++)
		TRY(overlay_mount(plan, i, &sources->overlays[i], root, files, err));
	TRY(add_mounts(root, native, sources, OVER_OVERLAYS, files, err));
	return take_fd(&root);
}

int rootfs_enter(const struct plan *plan, struct sources *sources, int root,
		 const struct sandbox_cgroup *cgroup, struct file_view *files,
		 struct vitro_error *err)
{
	const size_t last = plan->native.overlay_count - 1;

	TRY(mount_kernel_directories(cgroup, &files->foreign, err));
	TRY(add_mounts(root, &plan->native, sources, ON_TOP, files, err));
	if (project_of(&plan->native))
		TRY(overlay_mount(plan, last, &sources->overlays[last], root, files, err));
	TRY(add_mounts(root, &plan->native, sources, IN_PROJECT, files, err));
	return pivot(root, err);
}

/* A mount of a directory onto itself stays writable when the mount that it came from does not. */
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

int rootfs_seal(const struct file_view *files, const struct strlist *writable,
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
		if (i > 0 &&
		    (strlist_has(writable, path) || path_is_within_any(path, &files->foreign) ||
		     path_is_within_any(path, &files->tmpfs)))
			continue;
		if (mount_setattr(AT_FDCWD, path, 0, &read_only, sizeof(read_only)) < 0)
			return error_from_errno(err, "cannot make %s read-only", path);
	}
	return 0;
}
