/*
 * One directory of an image or a project, as the layers that make it up. It looks names up as an
 * overlay does.
 */
#pragma once

#include <stdbool.h>
#include <sys/stat.h>

#include "base/cleanup.h"

/* A zeroed stack is a directory that the image does not have. */
struct lower_stack {
	int *directories; /* topmost first */
	size_t count;
	bool is_closed; /* these layers hide what any further one has here */
};

#define AUTO_LOWER_STACK AUTO(lower_stack_release)

/* Adds layers at the bottom. The descriptors are copied. */
int lower_stack_open(struct lower_stack *stack, const int *tops, size_t count);
/* Leaves `child` empty unless `name` is a directory in the image. */
int lower_stack_enter(const struct lower_stack *stack, const char *name, struct lower_stack *child);
void lower_stack_release(struct lower_stack *stack);

/* Returns 1 with the visible entry and the directory that holds it, 0 if there is none, or -1. */
int lower_stack_find(const struct lower_stack *stack, const char *name, int *directory,
		     struct stat *st);
/* Returns whether any of the layers has an entry of that name, even a whiteout. */
bool lower_stack_has(const struct lower_stack *stack, const char *name);
