#include "project/graft.h"

#include <string.h>

static struct graft *add(struct grafts *grafts, enum graft_kind kind, const char *path)
{
	AUTO_FREE char *copy = strdup(path);
	struct graft *graft = copy ? ARRAY_ADD(grafts->items, grafts->count) : NULL;

	if (graft)
		*graft = (struct graft){ .kind = kind, .path = take_pointer(&copy) };
	return graft;
}

int grafts_add_host_path(struct grafts *grafts, const char *path, const char *source)
{
	AUTO_FREE char *resolved = realpath(source, NULL);
	struct graft *graft = resolved ? add(grafts, GRAFT_HOST_PATH, path) : NULL;

	if (!graft)
		return -1;
	graft->source = take_pointer(&resolved);
	return 0;
}

int grafts_add_content(struct grafts *grafts, const char *path, const void *bytes, size_t size)
{
	struct graft *graft = add(grafts, GRAFT_CONTENT, path);

	return graft ? buffer_append(&graft->content, bytes, size) : -1;
}

int grafts_add_nothing(struct grafts *grafts, const char *path)
{
	return add(grafts, GRAFT_NOTHING, path) ? 0 : -1;
}

void grafts_release(struct grafts *grafts)
{
	for (size_t i = 0; i < grafts->count; i++) {
		free(grafts->items[i].path);
		free(grafts->items[i].source);
		buffer_release(&grafts->items[i].content);
	}
	free(grafts->items);
}
