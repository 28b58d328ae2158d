#include "init/supervisor/files/layer_walk.h"

#include <fcntl.h>
#include <string.h>

#include "fs/path.h"
#include "fs/transfer/overlay.h"

bool is_other_overlay(const struct file_view *view, const struct file_layer *layer,
		      const char *path)
{
	const char *top = real_path_of(layer);
	const size_t skip = strlen(top) + (top[1] != '\0');

	for (size_t i = 0; i < view->layer_count; i++) {
		const char *other = real_path_of(&view->layers[i]);

		if (path_is_within(other, top) && strlen(other) > skip &&
		    strcmp(other + skip, path) == 0)
			return true;
	}
	return false;
}

static void pop_levels(struct layer_walk *walk, size_t keep)
{
	while (walk->level_count > keep) {
		struct layer_level *level = &walk->levels[--walk->level_count];

		lower_stack_release(&level->above);
		lower_stack_release(&level->below);
	}
}

static int begin_layer(struct layer_walk *walk)
{
	const struct file_layer *layer = walk->layer;
	const size_t at = walk->layers_begun++;
	struct layer_level *level;

	pop_levels(walk, 0);
	walk_release(&walk->walk);
	if (!(level = ARRAY_ADD(walk->levels, walk->level_count)))
		return -1;
	if (at > 0) {
		TRY(lower_stack_open(&level->above, &layer->upper, 1));
		TRY(lower_stack_open(&level->above, layer->snapshots, at - 1));
	}
	if (at < layer->snapshot_count)
		TRY(lower_stack_open(&level->below, layer->snapshots + at,
				     layer->snapshot_count - at));
	return walk_start(&walk->walk, at > 0 ? layer->snapshots[at - 1] : layer->upper, ".");
}

/* Returns whether any of the directory can show. */
static int enter_directory(struct layer_walk *walk, const struct walk_entry *entry)
{
	struct layer_level *level = ARRAY_ADD(walk->levels, walk->level_count);
	AUTO_CLOSE int directory = -1;

	if (!level)
		return -1;
	/* A snapshot layer is one tree, which has the parts of all overlays. */
	if (walk->layers_begun > 1 && is_other_overlay(walk->view, walk->layer, entry->path))
		return 0;
	TRY(lower_stack_enter(&level[-1].above, entry->name, &level->above));
	if (level[-1].below.count > 0)
		directory = openat(entry->dir, entry->name,
				   O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	if (directory >= 0 && !is_opaque(directory))
		TRY(lower_stack_enter(&level[-1].below, entry->name, &level->below));
	return !level->above.is_closed;
}

static int is_visible(struct layer_walk *walk, const struct walk_entry *entry)
{
	pop_levels(walk, entry->depth + 1);
	walk->is_repeated = lower_stack_has(&walk->levels[entry->depth].above, entry->name);
	return S_ISDIR(entry->st.st_mode) ? enter_directory(walk, entry) : !walk->is_repeated;
}

int layer_walk_next(struct layer_walk *walk, struct walk_entry *entry)
{
	for (;;) {
		int found;

		if (walk->walk.count == 0 && walk->layers_begun > walk->layer->snapshot_count)
			return 0;
		if (walk->walk.count == 0)
			TRY(begin_layer(walk));
		TRY(found = walk_next(&walk->walk, entry));
		if (!found || entry->event == WALK_LEAVE)
			continue;
		found = entry->event == WALK_UNREADABLE ? 1 : is_visible(walk, entry);
		if (found != 0)
			return found;
		walk_skip(&walk->walk);
	}
}

const struct lower_stack *layer_walk_below(const struct layer_walk *walk)
{
	static const struct lower_stack none;

	return walk->level_count > 0 ? &walk->levels[walk->level_count - 1].below : &none;
}

void layer_walk_release(struct layer_walk *walk)
{
	pop_levels(walk, 0);
	free(walk->levels);
	walk_release(&walk->walk);
	*walk = (struct layer_walk){ 0 };
}
