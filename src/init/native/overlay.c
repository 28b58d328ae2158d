#include "init/native/overlay.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#include "base/descriptor.h"
#include "base/path.h"
#include "base/walk.h"
#include "init/native/attach.h"
#include "transfer/tree_copy.h"

/* In the work folder. A later start must not take the copy for an upper layer. */
#define COPY_MARK "copied"

static int add_lower(struct file_layer *layer, int fd)
{
	int *slot = fd < 0 ? NULL : ARRAY_ADD(layer->lowers, layer->lower_count);

	if (!slot)
		return -1;
	*slot = fd;
	return 0;
}

/* Overlays take only attached mounts, and at most a page of options, so each gets a number. */
static int gather_lowers(const char *target, struct overlay_source *source,
			 struct file_layer *layer, struct buffer *options)
{
	TRY(buffer_printf(options, "lowerdir=" SKELETON "%s", target));
	TRY(add_lower(layer, open(options->data + sizeof("lowerdir"), O_PATH | O_CLOEXEC)));
	for (size_t i = 0; i < source->lower_count; i++) {
		char name[16];

		snprintf(name, sizeof(name), "%d", source->lowers[i]);
		TRY(mkdir(name, 0755));
		TRY(move_mount(source->lowers[i], "", AT_FDCWD, name, MOVE_MOUNT_F_EMPTY_PATH));
		TRY(buffer_printf(options, ":%s", name));
		TRY(add_lower(layer, source->lowers[i]));
	}
	return 0;
}

static int try_overlay(const struct plan *plan, const struct overlay_source *source, int place,
		       struct buffer *options)
{
	/*
	 * Without user attributes, as on a tmpfs before Linux 6.6, it mounts and then misbehaves.
	 */
	if (fgetxattr(source->work, "user.vitro", NULL, 0) < 0 && errno != ENODATA)
		return -1;
	/* "volatile" spares the sync at the unmount, and forbids a second mount. */
	TRY(buffer_printf(options, ",upperdir=%s,workdir=%s,userxattr%s",
			  path_of_fd(source->upper).text, path_of_fd(source->work).text,
			  is_kept(&plan->settings) ? "" : ",volatile"));
	return mount("overlay", path_of_fd(place).text, "overlay", MS_NOSUID | MS_NODEV,
		     options->data);
}

static int bind_folder(int dir, int place)
{
	struct mount_attr attr = { .attr_set = MOUNT_ATTR_NOSUID | MOUNT_ATTR_NODEV };
	AUTO_CLOSE int tree = open_tree(
		dir, "", OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | AT_EMPTY_PATH | AT_RECURSIVE);

	if (tree < 0 || mount_setattr(tree, "", AT_EMPTY_PATH, &attr, sizeof(attr)) < 0)
		return -1;
	return attach_at(tree, place);
}

static bool is_empty(int dir)
{
	AUTO_WALK struct walk walk;
	struct walk_entry entry;
	int cause = errno;
	bool empty = walk_start(&walk, dir, ".") == 0 && walk_next(&walk, &entry) == 0;

	errno = cause;
	return empty;
}

static int copy_lowers(const struct overlay_source *source, const struct file_layer *layer,
		       struct vitro_error *err)
{
	/* A copy would overwrite what an earlier start wrote through an overlay. */
	if (!is_empty(source->upper))
		return error_with_errno(err, VITRO_E_ENGINE_UNAVAILABLE,
					"cannot mount the overlay that holds the sandbox's files");
	for (size_t i = layer->lower_count; i-- > 0;)
		TRY(tree_copy(layer->lowers[i], layer->upper, err));
	if (mkdirat(source->work, COPY_MARK, 0700) < 0)
		return error_from_errno(err, "cannot copy the image");
	return 0;
}

int overlay_mount(const struct plan *plan, size_t index, struct overlay_source *source, int root,
		  struct file_view *files, struct vitro_error *err)
{
	const struct plan_overlay *overlay = &plan->native.overlays[index];
	AUTO_CLOSE int place = index == 0
				       ? open(ROOT_SITE, O_PATH | O_CLOEXEC)
				       : open_in_root(root, overlay->target, O_PATH | O_DIRECTORY);
	struct file_layer *layer = ARRAY_ADD(files->layers, files->layer_count);
	AUTO_BUFFER struct buffer options = { 0 };
	int status = 0;

	if (place < 0 || !layer || gather_lowers(overlay->target, source, layer, &options) < 0)
		return error_from_errno(err, "cannot gather the layers of %s", overlay->target);
	layer->path = overlay->target;
	layer->upper = source->upper;
	layer->is_copy = faccessat(source->work, COPY_MARK, F_OK, AT_EACCESS) == 0;
	/* The caller made it, who need not be root inside. */
	if (!plan->ids.privileged &&
	    fchownat(layer->upper, "", getuid(), getgid(), AT_EMPTY_PATH) < 0)
		return error_from_errno(err, "cannot take over the sandbox's folder");

	if (!layer->is_copy && try_overlay(plan, source, place, &options) == 0) {
		status = 0;
	} else if (overlay->optional) {
		status = bind_folder(source->lowers[0], place);
		close_fds(layer->lowers, layer->lower_count);
		free(layer->lowers);
		files->layer_count--;
	} else {
		if (!layer->is_copy)
			TRY(copy_lowers(source, layer, err));
		layer->is_copy = true;
		status = bind_folder(layer->upper, place);
	}
	close_fd(&source->work);
	return status < 0 ? error_from_errno(err, "cannot mount %s", overlay->target) : 0;
}
