#include "engine/native/layout.h"

#include <string.h>
#include <sys/stat.h>

#include "base/missing.h"
#include "fs/path.h"

static int layout_node(struct native_plan *plan, const char *path, mode_t mode, const void *content,
		       size_t size)
{
	struct plan_node *node = ARRAY_ADD(plan->nodes, plan->node_count);

	if (!node || !(node->path = strdup(path)))
		return -1;
	node->mode = mode;
	return size > 0 ? buffer_append(&node->content, content, size) : 0;
}

int layout_directory(struct native_plan *plan, const char *path, mode_t mode)
{
	return layout_node(plan, path, S_IFDIR | mode, NULL, 0);
}

int layout_text(struct native_plan *plan, const char *path, const char *text)
{
	return layout_node(plan, path, S_IFREG | 0644, text, strlen(text));
}

int layout_overlay(struct native_plan *plan, const char *target, const struct strlist *lowers,
		   bool optional)
{
	struct plan_overlay *overlay = ARRAY_ADD(plan->overlays, plan->overlay_count);

	if (!overlay || !(overlay->target = strdup(target)))
		return -1;
	overlay->optional = optional;
	overlay->number = (uint32_t)plan->overlay_count - 1;
	return strlist_extend(&overlay->lowers, lowers);
}

int layout_mount(struct native_plan *plan, enum mount_kind kind, const char *source,
		 const char *target, uint64_t attributes)
{
	struct plan_mount *mount = ARRAY_ADD(plan->mounts, plan->mount_count);

	if (!mount || !(mount->source = strdup(source)) || !(mount->target = strdup(target)))
		return -1;
	mount->kind = kind;
	mount->attributes = attributes | MOUNT_ATTR_NOSUID | MOUNT_ATTR_NODEV;
	return 0;
}

bool layout_is_masked(const struct native_plan *plan, const char *path)
{
	for (size_t i = 0; i < plan->mount_count; i++)
		if (is_overmount(&plan->mounts[i]) && path_is_within(path, plan->mounts[i].target))
			return true;
	return false;
}
