#include "init/native/mount_sources.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/descriptor.h"
#include "base/missing.h"
#include "fs/mount_table.h"
#include "fs/path.h"
#include "fs/transfer/attributes.h"
#include "init/userns.h"

#define LOWER_ATTRIBUTES (MOUNT_ATTR_RDONLY | MOUNT_ATTR_NOSUID | MOUNT_ATTR_NODEV)

/* The path was resolved when it was checked, so any symbolic link in it has been added since. */
static int copy_tree(const char *path, unsigned recursive, uint64_t attributes)
{
	/* A copy of a shared mount would pass what is mounted on it back to the host. */
	struct mount_attr attr = { .attr_set = attributes, .propagation = MS_PRIVATE };
	AUTO_CLOSE int at = open_resolved(AT_FDCWD, path, O_PATH, RESOLVE_NO_SYMLINKS);
	AUTO_CLOSE int tree = -1;

	TRY(at);
	TRY(tree = open_tree(at, "",
			     OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | AT_EMPTY_PATH | recursive));
	TRY(mount_setattr(tree, "", AT_EMPTY_PATH | AT_RECURSIVE, &attr, sizeof(attr)));
	return take_fd(&tree);
}

static int open_lowers(struct overlay_source *source, const struct plan_overlay *overlay,
		       struct vitro_error *err)
{
	source->upper = source->work = -1;
	for (size_t i = 0; i < overlay->lowers.count; i++) {
		const char *path = overlay->lowers.items[i];
		int *tree = ARRAY_ADD(source->lowers, source->lower_count);

		if (!tree)
			return error_no_memory(err);
		*tree = copy_tree(path, 0, LOWER_ATTRIBUTES);
		/*
		 * An ordinary user may not uncover what a mount hides, so the copy must be
		 * recursive. It cannot be used in an overlay.
		 */
		if (*tree < 0 && errno == EINVAL)
			*tree = copy_tree(path, AT_RECURSIVE, LOWER_ATTRIBUTES);
		if (*tree < 0)
			return error_from_path(err, "cannot mount %s", path);
	}
	return 0;
}

int source_open_public(const char *path)
{
	return copy_tree(path, AT_RECURSIVE, LOWER_ATTRIBUTES);
}

static int open_mount(const struct plan_mount *mount, int *tree, struct vitro_error *err)
{
	*tree = copy_tree(mount->source, AT_RECURSIVE, mount->attributes);
	return *tree < 0 ? error_from_path(err, "cannot mount %s", mount->source) : 0;
}

int sources_open(struct sources *sources, const struct plan *plan, struct vitro_error *err)
{
	const struct native_plan *native = &plan->native;

	for (size_t i = 0; i < native->overlay_count; i++) {
		struct overlay_source *source =
			ARRAY_ADD(sources->overlays, sources->overlay_count);

		TRY(source ? open_lowers(source, &native->overlays[i], err) : error_no_memory(err));
	}
	for (size_t i = 0; i < native->snapshots.count; i++) {
		const char *path = native->snapshots.items[i];
		int *tree = ARRAY_ADD(sources->snapshots, sources->snapshot_count);

		if (!tree || (*tree = copy_tree(path, 0, LOWER_ATTRIBUTES)) < 0)
			return error_from_errno(err, "cannot mount %s", path);
	}
	for (size_t i = 0; i < native->mount_count; i++) {
		const struct plan_mount *mount = &native->mounts[i];
		int *tree = ARRAY_ADD(sources->mounts, sources->mount_count);

		if (!tree)
			return error_no_memory(err);
		*tree = -1;
		if (mount->kind == MOUNT_SHARED || mount->kind == MOUNT_FILE)
			TRY(open_mount(mount, tree, err));
	}
	return 0;
}

int sources_open_system(struct sources *sources, const struct plan *plan, struct vitro_error *err)
{
	for (size_t i = 0; i < plan->native.mount_count; i++)
		if (plan->native.mounts[i].kind == MOUNT_SYSTEM)
			TRY(open_mount(&plan->native.mounts[i], &sources->mounts[i], err));
	return 0;
}

static int map_tree(int tree, int userns)
{
	struct mount_attr attr = { .attr_set = MOUNT_ATTR_IDMAP, .userns_fd = (uint64_t)userns };

	return mount_setattr(tree, "", AT_EMPTY_PATH | AT_RECURSIVE, &attr, sizeof(attr));
}

/*
 * With just the one id, whatever is written there can belong to nobody but the directory's owner.
 */
static int map_shared(int tree, const struct plan_mount *mount, const struct plan *plan,
		      struct vitro_error *err)
{
	struct id_range user = { 0, plan->ids.users.ranges[0].outside + plan->native.uid, 1 };
	struct id_range group = { 0, plan->ids.groups.ranges[0].outside + plan->native.gid, 1 };
	const struct id_maps maps = { { &user, 1, NULL }, { &group, 1, NULL }, .privileged = true };
	AUTO_CLOSE int userns = -1;
	struct stat st;

	if (fstat(tree, &st) < 0)
		return error_from_errno(err, "cannot mount %s", mount->source);
	user.inside = st.st_uid;
	group.inside = st.st_gid;
	TRY(userns = userns_create(&maps, err));
	if (map_tree(tree, userns) == 0 || (mount->attributes & MOUNT_ATTR_RDONLY))
		return 0;
	return with_hint(
		error_with_errno(err, VITRO_E_REFUSED,
				 "cannot mount %s writable, since its file system cannot map ids",
				 mount->source),
		err, "use --copy and --copy-out, or run vitro as an ordinary user");
}

int sources_map_ids(const struct sources *sources, const struct plan *plan, int userns,
		    struct vitro_error *err)
{
	/*
	 * Without a mapping, the files are owned by `nobody` inside, which only reduces access.
	 * That is what protects the private files of a public directory that is itself on an
	 * overlay.
	 */
	for (size_t i = 0; i < sources->overlay_count; i++) {
		const struct plan_overlay *overlay = &plan->native.overlays[i];
		const struct overlay_source *source = &sources->overlays[i];

		if (overlay->is_project)
			continue;
		for (size_t j = 0; j + overlay->has_mapped_base < source->lower_count; j++)
			if (!overlay->is_public || j < overlay->written_count ||
			    !is_on_overlay(source->lowers[j]))
				map_tree(source->lowers[j], userns);
	}
	for (size_t i = 0; i < sources->mount_count; i++) {
		if (plan->native.mounts[i].kind == MOUNT_SHARED)
			TRY(map_shared(sources->mounts[i], &plan->native.mounts[i], plan, err));
		else if (plan->native.mounts[i].maps_ids)
			map_tree(sources->mounts[i], userns);
	}
	return 0;
}

void sources_close(struct sources *sources)
{
	for (size_t i = 0; i < sources->overlay_count; i++) {
		close_fds(sources->overlays[i].lowers, sources->overlays[i].lower_count);
		free(sources->overlays[i].lowers);
	}
	close_fds(sources->mounts, sources->mount_count);
	close_fds(sources->snapshots, sources->snapshot_count);
	free(sources->snapshots);
	free(sources->overlays);
	free(sources->mounts);
}

struct directory_name {
	char text[32];
};

static struct directory_name name_directory(const char *kind, size_t index)
{
	struct directory_name name;

	snprintf(name.text, sizeof(name.text), "%s%zu", kind, index);
	return name;
}

/* Returns 1 if it is new. */
static int create_directory(const struct plan *plan, struct directory_name name, uid_t uid,
			    gid_t gid)
{
	if (mkdir(name.text, 0755) < 0)
		return errno == EEXIST ? 0 : -1;
	if (plan->ids.privileged)
		TRY(lchown(name.text, plan->ids.users.ranges[0].outside + uid,
			   plan->ids.groups.ranges[0].outside + gid));
	return 1;
}

/* What the sandbox changed at a path before anything was mounted there moves to the new overlay. */
static int inherit_changes(const struct plan_overlay *overlay, const struct plan_overlay *parent)
{
	const struct directory_name upper = name_directory("upper", overlay->number);
	const char *rest = overlay->target + strlen(parent->target);
	const char *name = path_last_name(rest);
	AUTO_FREE char *above = format_text("%s/%.*s", name_directory("upper", parent->number).text,
					    (int)(name - rest), rest);
	AUTO_FREE char *mark =
		format_text("%s/" COPY_MARK, name_directory("work", parent->number).text);
	AUTO_CLOSE int dir = -1;
	struct stat st;

	if (!above || !mark)
		return -1;
	if (access(upper.text, F_OK) == 0 || access(mark, F_OK) == 0)
		return 0;
	dir = open_resolved(AT_FDCWD, above, O_PATH | O_DIRECTORY,
			    RESOLVE_NO_SYMLINKS | RESOLVE_BENEATH);
	if (dir < 0 || fstatat(dir, name, &st, AT_SYMLINK_NOFOLLOW) < 0)
		return errno == ENOENT || errno == ENOTDIR || errno == ELOOP ? 0 : -1;
	return S_ISDIR(st.st_mode) ? renameat(dir, name, AT_FDCWD, upper.text) : 0;
}

static int copy_mode_and_time(const char *from, const char *to)
{
	struct stat st;

	TRY(stat(from, &st));
	TRY(chmod(to, st.st_mode & 07777));
	return set_mtime(AT_FDCWD, to, st.st_mtim);
}

static int create_upper(const struct plan *plan, const struct plan_overlay *overlay)
{
	const struct directory_name upper = name_directory("upper", overlay->number);
	const struct plan_overlay *parent = overlay;
	int is_new;

	if (overlay->is_nested) {
		while (!path_is_within(overlay->target, (--parent)->target))
			continue;
		TRY(inherit_changes(overlay, parent));
	}
	TRY(is_new = create_directory(plan, upper, overlay->uid, overlay->gid));
	if (is_new && overlay->is_nested)
		TRY(chmod(upper.text, overlay->mode));
	if (is_new && overlay->is_project)
		TRY(copy_mode_and_time(overlay->lowers.items[0], upper.text));
	return create_directory(plan, name_directory("work", overlay->number), 0, 0);
}

int uppers_create(const struct plan *plan, struct vitro_error *err)
{
	for (size_t i = 0; i < plan->native.overlay_count; i++)
		if (create_upper(plan, &plan->native.overlays[i]) < 0)
			return error_from_errno(err,
						"cannot make a directory for the sandbox's files");
	return 0;
}

int uppers_open(struct sources *sources, const struct plan *plan, struct vitro_error *err)
{
	const int flags = O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC;

	for (size_t i = 0; i < sources->overlay_count; i++) {
		struct overlay_source *source = &sources->overlays[i];
		const uint32_t number = plan->native.overlays[i].number;

		/* The workload may have removed the permissions from its own root directory. */
		source->upper = open(name_directory("upper", number).text, flags | O_PATH);
		source->work = open(name_directory("work", number).text, flags);
		if (source->upper < 0 || source->work < 0)
			return error_from_errno(err,
						"cannot open the directory of the sandbox's files");
	}
	return 0;
}
