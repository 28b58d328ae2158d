#include "engine/native/host_image.h"

#include <dirent.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "base/missing.h"
#include "engine/host_tree/cache.h"
#include "engine/native/layout.h"
#include "fs/directory_stream.h"
#include "fs/mount_table.h"
#include "fs/path.h"
#include "fs/transfer/overlay.h"
#include "image/host_mark.h"

#define MIRROR_DEPTH 3
#define MIRROR_MAX 200

static int bind_read_only(struct native_plan *plan, const char *path)
{
	AUTO_FREE char *source = realpath(path, NULL);

	return source ? layout_mount(plan, MOUNT_SYSTEM, source, path, MOUNT_ATTR_RDONLY) : -1;
}

/*
 * Overlayfs cannot copy up a directory whose owner is unmapped in the sandbox. The top levels are
 * therefore recreated, breadth first, in the skeleton layer, where the sandbox owns them.
 */
static int mirror_directories(struct native_plan *plan, int levels)
{
	const size_t top = plan->node_count - 1;
	size_t level_end = plan->node_count;
	int depth = 0;

	for (size_t i = top; i < plan->node_count; i++) {
		AUTO_DIR DIR *dir = NULL;
		const struct dirent *entry;

		if (i == level_end) {
			level_end = plan->node_count;
			depth++;
		}
		if (depth == levels)
			break;
		dir = opendir(plan->nodes[i].path);
		while (dir && plan->node_count - top < MIRROR_MAX && (entry = readdir(dir))) {
			AUTO_FREE char *path = NULL;
			struct stat st;

			if (entry->d_type != DT_DIR || entry->d_name[0] == '.' ||
			    fstatat(dirfd(dir), entry->d_name, &st, AT_SYMLINK_NOFOLLOW) < 0 ||
			    !is_public_mode(st.st_mode))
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

/* Even root's sandbox gets a directory that is on an overlay without an id mapping. */
static int mirror_if_unmapped(struct native_plan *plan, const char *path, int levels)
{
	AUTO_CLOSE int dir = open(path, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	struct stat st;

	if (dir < 0 || !is_on_overlay(dir) || fstat(dir, &st) < 0 || !is_public_mode(st.st_mode))
		return 0;
	TRY(layout_directory(plan, path, 0755));
	return mirror_directories(plan, levels);
}

static int add_usr(struct native_plan *plan, bool privileged)
{
	struct stat local;

	if (privileged) {
		TRY(overlay_directory(plan, "/usr"));
		plan->overlays[plan->overlay_count - 1].is_public = true;
		TRY(mirror_if_unmapped(plan, "/usr", 1));
		return mirror_if_unmapped(plan, "/usr/local", MIRROR_DEPTH);
	}
	TRY(bind_read_only(plan, "/usr"));
	TRY(layout_directory(plan, "/usr", 0755));
	if (lstat("/usr/local", &local) < 0)
		return errno == ENOENT ? 0 : -1;
	if (!S_ISDIR(local.st_mode))
		return 0;
	TRY(overlay_directory(plan, "/usr/local"));
	return mirror_directories(plan, MIRROR_DEPTH);
}

/* An ordinary user's layer has one owner, so the skeleton has the directories of the others. */
static int add_owned_directories(struct native_plan *plan, const struct host_tree *tree)
{
	for (size_t i = 0; i < tree->owned_count; i++) {
		struct plan_node *node = ARRAY_ADD(plan->nodes, plan->node_count);

		TRY(node ? wire_copy(plan_node_codec, node, &tree->owned[i]) : -1);
	}
	return 0;
}

static int add_tree(struct plan *plan, const struct image *image, const struct host_tree *tree)
{
	struct native_plan *native = &plan->native;

	if (!is_committed_from(image, COMMITTED_FROM_COPY)) {
		TRY(strlist_add(&native->overlays[0].lowers, tree->root));
		native->overlays[0].has_mapped_base = true;
	}
	for (size_t i = 0; i < tree->mounts.count; i++)
		TRY(bind_read_only(native, tree->mounts.items[i]));
	/* An overlay must be able to read a program to run it, and root's /usr is read as nobody.
	 */
	for (size_t i = 0; i < tree->programs.count && plan->ids.privileged; i++)
		TRY(layout_mount(native, MOUNT_FILE, tree->programs.items[i],
				 tree->programs.items[i], MOUNT_ATTR_RDONLY));
	return plan->ids.users.program ? add_owned_directories(native, tree) : 0;
}

int host_image_plan(struct plan *plan, const struct image *image, int dir, struct vitro_error *err)
{
	const struct id_maps *ids = &plan->ids;
	AUTO_HOST_TREE struct host_tree tree = { 0 };

	/* Root's layer needs no id-mapped mount, which not every file system supports. */
	TRY(host_tree_acquire(ids->privileged ? ids->users.ranges[0].outside : 0, dir, &tree, err));
	if (add_tree(plan, image, &tree) < 0 || add_usr(&plan->native, ids->privileged) < 0)
		return error_from_errno(err, "cannot plan the sandbox");
	return 0;
}

/*
 * Adds the directory `target` of a layer to `parts`, if it has one. Returns 1 if the layer hides
 * what lower ones have there, which an overlay would not notice at or above its own top.
 */
static int add_part(const char *layer, const char *target, struct strlist *parts)
{
	AUTO_BUFFER struct buffer path = { 0 };
	bool hides = false;

	TRY(buffer_printf(&path, "%s", layer));
	for (const char *name = target; *name;) {
		const size_t size = 1 + strcspn(name + 1, "/");
		struct stat st;
		char value;

		TRY(buffer_append(&path, name, size));
		name += size;
		if (lstat(path.data, &st) < 0)
			return errno == ENOENT ? hides : -1;
		if (!S_ISDIR(st.st_mode))
			return 1;
		hides |= lgetxattr(path.data, OPAQUE_ATTRIBUTE, &value, 1) == 1 && value == 'y';
	}
	TRY(strlist_add(parts, path.data));
	return hides;
}

static int add_parts(struct plan_overlay *overlay, const struct strlist *layers)
{
	AUTO_STRLIST struct strlist lowers = { 0 };
	const struct strlist of_host = overlay->lowers;
	int hides = 0;

	for (size_t i = 0; i < layers->count && !hides; i++)
		TRY(hides = add_part(layers->items[i], overlay->target, &lowers));
	overlay->written_count = (uint32_t)lowers.count;
	if (!hides)
		TRY(strlist_extend(&lowers, &of_host));
	overlay->lowers = lowers;
	lowers = of_host;
	return 0;
}

int host_image_add_layers(struct native_plan *plan, const struct strlist *layers)
{
	plan->overlays[0].written_count = (uint32_t)layers->count;
	for (size_t i = 1; i < plan->overlay_count; i++)
		TRY(add_parts(&plan->overlays[i], layers));
	return 0;
}
