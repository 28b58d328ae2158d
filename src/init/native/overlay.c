#include "init/native/overlay.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/fsuid.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#include "base/clock.h"
#include "base/descriptor.h"
#include "base/missing.h"
#include "fs/mount_table.h"
#include "fs/path.h"
#include "fs/transfer/tree_copy.h"
#include "fs/walk.h"
#include "init/native/mount_fd.h"
#include "init/native/snapshot_mounts.h"

#define EMPTY "empty"
/* The last id of a sandbox. It is no account's, so it owns no file of the host's. */
#define NO_OWNER 65535

static int add_lower(struct file_layer *layer, int fd)
{
	int *slot = fd < 0 ? NULL : ARRAY_ADD(layer->lowers, layer->lower_count);

	if (!slot)
		return -1;
	*slot = fd;
	return 0;
}

/* The name of a directory in the staging tmpfs. */
struct layer_name {
	char text[24];
};

static int hide_mounts(int lower, const struct strlist *paths)
{
	for (size_t i = 0; i < paths->count; i++) {
		AUTO_CLOSE int place = open_in_root(lower, paths->items[i], O_PATH | O_DIRECTORY);

		if (place < 0 && errno == EACCES)
			continue;
		TRY(place < 0 ? -1 : attach_empty(place));
	}
	return 0;
}

/*
 * Root inside may read all of an id-mapped directory. But an overlay reads its layers with the
 * rights of whoever mounted it, so one that is mounted with nobody's rights shows only what is
 * public. This puts such an overlay in place of the directory `name`, and returns its top.
 */
static int show_only_public(struct layer_name *name, int work)
{
	AUTO_CLOSE int empty = -1;
	char options[96];
	int status;

	/*
	 * It needs a second layer. One on the same file system as the first keeps the inode numbers
	 * of directories, and the work directory usually is.
	 */
	if (mkdirat(work, EMPTY, 0755) < 0 && errno != EEXIST)
		return -1;
	TRY(empty = openat(work, EMPTY, O_PATH | O_CLOEXEC));
	snprintf(options, sizeof(options), "lowerdir=%s:%s,userxattr", name->text,
		 path_of_fd(empty).text);
	name->text[0] = 'p';
	TRY(mkdir(name->text, 0755));
	/*
	 * To leave the fsuid 0 drops the capabilities that override modes, until it is taken again.
	 */
	setfsgid(NO_OWNER);
	setfsuid(NO_OWNER);
	errno = EPERM;
	status = setfsuid((uid_t)-1) != NO_OWNER || setfsgid((gid_t)-1) != NO_OWNER
			 ? -1
			 : mount("overlay", name->text, "overlay", MS_RDONLY | MS_NOSUID | MS_NODEV,
				 options);
	setfsuid(0);
	setfsgid(0);
	return status < 0 ? -1 : open(name->text, O_PATH | O_CLOEXEC);
}

/* A nested overlay has a part of the skeleton only where that happens to have its path. */
static int add_skeleton(const struct plan_overlay *overlay, struct file_layer *layer,
			struct buffer *options)
{
	AUTO_FREE char *path = format_text(SKELETON "%s", overlay->target);
	int part = -1;

	if (path && !overlay->is_project)
		part = open_resolved(AT_FDCWD, path, O_PATH | O_DIRECTORY, RESOLVE_NO_SYMLINKS);
	if (part < 0 && path && (overlay->is_nested || overlay->is_project) &&
	    (mkdir(EMPTY, 0755) == 0 || errno == EEXIST))
		part = open(EMPTY, O_PATH | O_CLOEXEC);
	TRY(add_lower(layer, part));
	return buffer_printf(options, "%s%s",
			     options->size ? ":" : "lowerdir=", path_of_fd(part).text);
}

/*
 * Overlays take only attached mounts, and at most a page of options, so each gets a number.
 * Returns 0 if a public one's lower directory cannot be made to show only what is public.
 */
static int gather_lowers(const struct plan_overlay *overlay, struct overlay_source *source,
			 struct file_layer *layer, struct buffer *options)
{
	for (size_t i = 0; i < source->lower_count; i++) {
		int lower = source->lowers[i];
		struct layer_name name;

		if (i == overlay->written_count)
			TRY(add_skeleton(overlay, layer, options));
		snprintf(name.text, sizeof(name.text), "l%d", lower);
		TRY(mkdir(name.text, 0755));
		TRY(move_mount(lower, "", AT_FDCWD, name.text, MOVE_MOUNT_F_EMPTY_PATH));
		if (i == 0)
			TRY(hide_mounts(lower, &overlay->hidden));
		/* The kernel stacks no more than two overlays. See sources_map_ids(). */
		if (overlay->is_public && i >= overlay->written_count && !is_on_overlay(lower) &&
		    (lower = show_only_public(&name, source->work)) < 0)
			return 0;
		TRY(buffer_printf(options, "%s%s", options->size ? ":" : "lowerdir=", name.text));
		TRY(add_lower(layer, lower));
	}
	if (source->lower_count == overlay->written_count)
		TRY(add_skeleton(overlay, layer, options));
	return 1;
}

static int try_overlay(const struct plan *plan, const struct overlay_source *source, int place,
		       struct buffer *options)
{
	/*
	 * Without user attributes, as on a tmpfs before Linux 6.6, it mounts and then misbehaves.
	 */
	if (fgetxattr(source->work, "user.vitro", NULL, 0) < 0 && errno != ENODATA)
		return -1;
	/*
	 * "xino" gives layers on different file systems one device and distinct inode numbers.
	 * "volatile" spares the sync at the unmount, and forbids a second mount.
	 */
	TRY(buffer_printf(options, ",upperdir=%s,workdir=%s,userxattr,xino=on%s",
			  path_of_fd(source->upper).text, path_of_fd(source->work).text,
			  is_kept(&plan->settings) ? "" : ",volatile"));
	return mount("overlay", path_of_fd(place).text, "overlay", MS_NOSUID | MS_NODEV,
		     options->data);
}

static int bind_directory(int dir, int place)
{
	struct mount_attr attr = { .attr_set = MOUNT_ATTR_NOSUID | MOUNT_ATTR_NODEV };
	AUTO_CLOSE int tree = open_tree(
		dir, "", OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | AT_EMPTY_PATH | AT_RECURSIVE);

	if (tree < 0 || mount_setattr(tree, "", AT_EMPTY_PATH, &attr, sizeof(attr)) < 0)
		return -1;
	return attach_at(tree, place);
}

/*
 * Neither a copy nor a read-only mount would show what an earlier start wrote through an overlay.
 */
static int check_unchanged(const struct plan_overlay *overlay, const struct overlay_source *source,
			   const struct file_layer *layer, struct vitro_error *err)
{
	bool is_unchanged = is_empty_directory(source->upper) && snapshots_are_empty(layer);

	for (size_t i = 0; i < overlay->written_count && overlay->optional; i++)
		is_unchanged &= is_empty_directory(source->lowers[i]);
	if (is_unchanged)
		return 0;
	return with_hint(
		error_with_errno(err, VITRO_E_ENGINE_UNAVAILABLE,
				 "cannot mount the overlay that holds the sandbox's files in %s",
				 overlay->target),
		err, "if something was mounted in %s since its last start, unmount that",
		overlay->lowers.count == 1 ? overlay->lowers.items[0] : "its image");
}

static int copy_lowers(const struct overlay_source *source, const struct file_layer *layer,
		       struct vitro_error *err)
{
	for (size_t i = layer->lower_count; i-- > 0;)
		TRY(tree_copy(layer->lowers[i], layer->upper, err));
	if (mkdirat(source->work, COPY_MARK, 0700) < 0)
		return error_from_errno(err, "cannot copy the image");
	return 0;
}

static int bind_lower(const struct plan_overlay *overlay, const struct overlay_source *source,
		      int place)
{
	const size_t base = overlay->written_count;
	AUTO_CLOSE int tree = -1;

	if (source->lower_count == base)
		return 0;
	if (!overlay->is_public)
		return bind_directory(source->lowers[base], place);
	TRY(tree = source_open_public(overlay->lowers.items[base]));
	return attach_at(tree, place);
}

static int make_project_mount_point(int root, const char *target)
{
	AUTO_CLOSE int place = make_dirs_in_root(root, target, 0755);

	return place >= 0 && may_be_covered(place, root) ? take_fd(&place) : -1;
}

/* The workload can rename a parent of the project, and put something else in its place. */
static int clear_way_to(int root, const char *target)
{
	AUTO_FREE char *path = strdup(target + 1);
	AUTO_FREE char *aside = NULL;
	struct stat st;

	for (char *end = path; end && (end = strchr(end, '/')); *end++ = '/') {
		*end = '\0';
		TRY(fstatat(root, path, &st, AT_SYMLINK_NOFOLLOW));
		if (!S_ISDIR(st.st_mode))
			break;
	}
	if (!path || fstatat(root, path, &st, AT_SYMLINK_NOFOLLOW) < 0 || S_ISDIR(st.st_mode))
		return -1;
	aside = format_text("%s.%" PRIu64, path, clock_now());
	return aside ? renameat(root, path, root, aside) : -1;
}

static int open_mount_point(const struct plan_overlay *overlay, const struct overlay_source *source,
			    int root)
{
	int place;

	if (root < 0)
		return open(NEW_ROOT, O_PATH | O_CLOEXEC);
	if (overlay->is_project)
		return make_project_mount_point(root, overlay->target);
	if (!overlay->is_nested)
		return open_in_root(root, overlay->target, O_PATH | O_DIRECTORY);
	place = open_resolved(root, overlay->target, O_PATH | O_DIRECTORY,
			      RESOLVE_IN_ROOT | RESOLVE_NO_SYMLINKS);
	/* The host's directory has gone, and the sandbox's changes in it have not. */
	if (place < 0 && errno == ENOENT && !is_empty_directory(source->upper))
		place = make_dirs_in_root(root, overlay->target, 0755);
	return place;
}

/* An overlay's top has the owner and the mode of its upper directory, not of any lower one. */
static int inherit_top(const struct file_layer *layer)
{
	struct stat st;

	TRY(fstat(layer->lowers[0], &st));
	TRY(fchownat(layer->upper, "", st.st_uid, st.st_gid, AT_EMPTY_PATH));
	return chmod(path_of_fd(layer->upper).text, st.st_mode & 07777);
}

int overlay_mount(const struct plan *plan, size_t index, struct overlay_source *source, int root,
		  struct file_view *files, struct vitro_error *err)
{
	const struct plan_overlay *overlay = &plan->native.overlays[index];
	AUTO_CLOSE int place = open_mount_point(overlay, source, root);
	AUTO_BUFFER struct buffer options = { 0 };
	struct file_layer *layer = NULL;
	int can_overlay = -1;
	int status = 0;

	/* The sandbox removed or replaced that directory before anything was mounted there. */
	if (place < 0 && overlay->is_nested &&
	    (errno == ENOENT || errno == ENOTDIR || errno == ELOOP) &&
	    is_empty_directory(source->upper))
		return 0;
	if (place < 0 && overlay->is_project && plan->settings.has_run &&
	    clear_way_to(root, overlay->target) == 0)
		place = open_mount_point(overlay, source, root);
	if (place < 0 && overlay->is_project)
		return with_hint(
			error_from_errno(err, "cannot put the project at %s", overlay->target), err,
			"put it elsewhere with --project DIR:DST");
	if (place >= 0 && (layer = ARRAY_ADD(files->layers, files->layer_count)) &&
	    (!plan->settings.persistent || snapshots_add(plan, root, place, layer, &options) == 0))
		can_overlay = gather_lowers(overlay, source, layer, &options);
	if (can_overlay < 0)
		return error_from_errno(err, "cannot prepare the layers of %s", overlay->target);
	layer->path = overlay->target;
	layer->upper = source->upper;
	layer->written_count = overlay->written_count;
	layer->is_project = overlay->is_project;
	layer->is_copy = faccessat(source->work, COPY_MARK, F_OK, AT_EACCESS) == 0;
	/* The caller created it, and the caller's UID may not be root inside. */
	if (!plan->ids.privileged && !overlay->is_project &&
	    fchownat(layer->upper, "", getuid(), getgid(), AT_EMPTY_PATH) < 0)
		return error_from_errno(err, "cannot take over the sandbox's directory");
	if (index > 0 && overlay->written_count > 0 && !plan->settings.has_run &&
	    inherit_top(layer) < 0)
		return error_from_errno(err, "cannot set the owner of %s", overlay->target);
	if (snapshots_restore_top(layer, source->work) < 0)
		return error_from_errno(err, "cannot restore %s", overlay->target);

	if (!layer->is_copy && can_overlay && try_overlay(plan, source, place, &options) == 0) {
		status = 0;
	} else if (overlay->optional) {
		TRY(check_unchanged(overlay, source, layer, err));
		status = bind_lower(overlay, source, place);
		close_fds(layer->lowers, layer->lower_count);
		close_fds(layer->snapshots, layer->snapshot_count);
		free(layer->lowers);
		free(layer->snapshots);
		free(layer->real_path);
		files->layer_count--;
	} else {
		if (!layer->is_copy) {
			TRY(check_unchanged(overlay, source, layer, err));
			TRY(copy_lowers(source, layer, err));
		}
		layer->is_copy = true;
		status = bind_directory(layer->upper, place);
	}
	close_fd(&source->work);
	return status < 0 ? error_from_errno(err, "cannot mount %s", overlay->target) : 0;
}
