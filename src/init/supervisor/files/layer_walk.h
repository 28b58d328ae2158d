/*
 * Walks what a sandbox itself has in one overlay: the upper directory, and then each snapshot layer
 * below it. It leaves out the entries that a higher one of those hides.
 */
#pragma once

#include "fs/lower_stack.h"
#include "fs/walk.h"
#include "init/supervisor/files/file_view.h"

/* A directory that the walk is in, as the sandbox's other layers have it. */
struct layer_level {
	struct lower_stack above;
	struct lower_stack below;
};

/* Set the first two members, and zero the rest. */
struct layer_walk {
	const struct file_view *view;
	const struct file_layer *layer;
	/* The current entry is a directory that a higher layer has too, and gives its attributes.
	 */
	bool is_repeated;
	size_t layers_begun;
	struct walk walk;
	struct layer_level *levels;
	size_t level_count;
};

#define AUTO_LAYER_WALK AUTO(layer_walk_release)

/* Like walk_next(), without WALK_LEAVE. To skip a directory, call walk_skip() on `walk`. */
int layer_walk_next(struct layer_walk *walk, struct walk_entry *entry);
/* Returns the current entry, which must be a directory, as the snapshot layers below have it. */
const struct lower_stack *layer_walk_below(const struct layer_walk *walk);
void layer_walk_release(struct layer_walk *walk);

/* Returns whether another overlay is mounted at `path`, which is relative to the top of `layer`. */
bool is_other_overlay(const struct file_view *view, const struct file_layer *layer,
		      const char *path);
