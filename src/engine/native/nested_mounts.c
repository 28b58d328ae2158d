#include "engine/native/nested_mounts.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "base/io.h"
#include "base/missing.h"
#include "engine/native/host_secrets.h"
#include "engine/native/layout.h"
#include "engine/submounts.h"
#include "fs/path.h"
#include "fs/pending_file.h"
#include "host/id_map.h"

#define MAX_LIST_SIZE (16U << 20)

/* A host directory and its path in the sandbox, which is "" for the root. */
struct tree {
	const char *source;
	const char *target;
	enum tree_kind kind;
};

static int load_paths(const struct tree *tree, int dir, struct strlist *paths)
{
	AUTO_BUFFER struct buffer bytes = { 0 };

	if (read_file(dir, NESTED_FILE, MAX_LIST_SIZE, &bytes) < 0) {
		if (errno != ENOENT)
			return -1;
		/* With no list, an overlay after those of / and /usr is that of /usr/local. */
		if (tree->kind == TREE_PUBLIC && faccessat(dir, "upper2", F_OK, 0) == 0)
			return strlist_add(paths, "/local");
	}
	for (size_t at = 0; at < bytes.size; at += strlen(bytes.data + at) + 1)
		TRY(strlist_add(paths, bytes.data + at));
	return 0;
}

static int save_paths(int dir, const struct strlist *paths)
{
	AUTO_BUFFER struct buffer bytes = { 0 };

	for (size_t i = 0; i < paths->count; i++)
		TRY(buffer_append(&bytes, paths->items[i], strlen(paths->items[i]) + 1));
	return replace_file(dir, NESTED_FILE, bytes.data, bytes.size);
}

static int plan_directory(struct native_plan *plan, const struct tree *tree, const char *path)
{
	AUTO_FREE char *source = format_text("%s%s", tree->source, path);
	AUTO_FREE char *target = format_text("%s%s", tree->target, path);
	AUTO_STRLIST struct strlist lowers = { 0 };
	struct stat st = { .st_mode = 0755 };
	struct plan_overlay *overlay;
	AUTO_CLOSE int top = -1;

	if (!source || !target)
		return -1;
	top = open_resolved(AT_FDCWD, source, O_PATH | O_DIRECTORY, RESOLVE_NO_SYMLINKS);
	if (top < 0 && errno != ENOENT && errno != ENOTDIR && errno != ELOOP)
		return -1;
	if (top >= 0 && (fstat(top, &st) < 0 || strlist_add(&lowers, source) < 0))
		return -1;
	TRY(layout_overlay(plan, target, &lowers, true));
	overlay = &plan->overlays[plan->overlay_count - 1];
	overlay->is_nested = true;
	overlay->is_public = tree->kind == TREE_PUBLIC;
	overlay->mode = st.st_mode & 07777;
	overlay->uid = st.st_uid < SANDBOX_IDS ? st.st_uid : 0;
	overlay->gid = st.st_gid < SANDBOX_IDS ? st.st_gid : 0;
	return 0;
}

static int by_target(const void *a, const void *b)
{
	return strcmp(((const struct plan_overlay *)a)->target,
		      ((const struct plan_overlay *)b)->target);
}

static int plan_directories(struct plan *plan, const struct tree *tree, const struct strlist *now,
			    int dir)
{
	struct native_plan *native = &plan->native;
	AUTO_STRLIST struct strlist paths = { 0 };
	size_t known;

	if (is_kept(&plan->settings))
		TRY(load_paths(tree, dir, &paths));
	known = paths.count;
	for (size_t i = 0; i < now->count; i++)
		if (!strlist_has(&paths, now->items[i]))
			TRY(strlist_add(&paths, now->items[i]));
	if (is_kept(&plan->settings) && paths.count > known)
		TRY(save_paths(dir, &paths));
	for (size_t i = 0; i < paths.count; i++)
		TRY(plan_directory(native, tree, paths.items[i]));
	qsort(native->overlays, native->overlay_count, sizeof(*native->overlays), by_target);
	return 0;
}

static int plan_file(struct native_plan *plan, const struct tree *tree, const char *path,
		     bool is_hidden)
{
	AUTO_FREE char *source = format_text("%s%s", tree->source, path);
	AUTO_FREE char *target = format_text("%s%s", tree->target, path);

	if (!source || !target)
		return -1;
	if (layout_is_masked(plan, target))
		return 0;
	TRY(layout_mount(plan, is_hidden ? MOUNT_TEXT : MOUNT_FILE, is_hidden ? "" : source, target,
			 MOUNT_ATTR_RDONLY));
	plan->mounts[plan->mount_count - 1].maps_ids = tree->kind == TREE_ROOT && !is_hidden;
	return 0;
}

static int plan_as_root(struct plan *plan, const struct tree *tree, const struct submounts *below,
			int dir)
{
	for (size_t i = 0; i < below->files.count; i++)
		TRY(plan_file(&plan->native, tree, below->files.items[i], false));
	for (size_t i = 0; i < below->hidden_files.count; i++)
		TRY(plan_file(&plan->native, tree, below->hidden_files.items[i], true));
	return plan_directories(plan, tree, &below->directories, dir);
}

int nested_mounts_plan(const struct sandbox_config *config, int dir, struct plan *plan,
		       struct vitro_error *err)
{
	const char *top = config->rootfs ? config->rootfs : "/usr";
	AUTO_FREE char *source = realpath(top, NULL);
	const struct tree tree = { source, config->rootfs ? "" : top,
				   config->rootfs ? TREE_ROOT : TREE_PUBLIC };
	AUTO_SUBMOUNTS struct submounts below = { 0 };
	int status = 0;

	if (!source || submounts_find(source, tree.kind, &below) < 0)
		return error_from_errno(err, "cannot list what is mounted below %s", top);
	if (tree.kind == TREE_PUBLIC)
		TRY(host_secrets_mask(&plan->native, source, &below, err));
	/* An unprivileged user can bind a directory only together with all of its submounts. */
	if (plan->ids.privileged)
		status = plan_as_root(plan, &tree, &below, dir);
	else if (tree.kind == TREE_ROOT)
		status =
			strlist_extend(&plan->native.overlays[0].hidden, &below.hidden_directories);
	return status < 0 ? error_from_errno(err, "cannot add what is mounted below %s", top) : 0;
}
