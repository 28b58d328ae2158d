/* Decides what a new layer of a project must hold, and how many of the present ones stay below it.
 */
#pragma once

#include "project/project.h"
#include "project/tree.h"

/* The present layers, from the bottom. */
struct layer_stack {
	int roots[MAX_PROJECT_LAYERS];
	uint32_t count;
};

void layer_stack_close(struct layer_stack *stack);

/*
 * Gives each entry of `top` the layer that has it according to `cached`, or `stack->count` if it
 * has changed. Returns 1 if it found a racy entry that no longer is.
 */
int compare_with_cache(const struct tree_place *top, const struct project_entry *cached,
		       const struct layer_stack *stack, struct vitro_error *err);
/* Returns how many layers stay. What is current in the others goes into the new one again. */
uint32_t layers_to_keep(const struct project_entry *top, uint32_t count);
/* Adds up the sizes of the files in layers from `first` up. */
uint64_t bytes_from_layer(const struct project_entry *top, uint32_t first);
/* Returns whether a file that is read from now on could still change and keep its ctime. */
bool is_racy_now(int64_t ctime);
bool has_same_stat(const struct project_entry *now, const struct project_entry *was);
