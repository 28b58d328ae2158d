/*
 * Moves a directory of an overlay wholly into the upper layer. It works through the merged view, so
 * it needs no access to the layers. Each function acts on the directory `name` in `parent`.
 */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>
#include <time.h>

/* What another process needs to undo a copy-up whose own process was killed. */
struct copy_up_record {
	char parent[PATH_MAX];
	struct stat parent_st;
	char name[NAME_MAX + 1];
	char temporary[NAME_MAX + 1];
	volatile bool is_moving; /* the other members are valid */
};

/* Returns whether a lower layer is all that keeps this process from renaming it. */
bool directory_needs_copy_up(int parent, const char *name);
/*
 * Adds up what has not changed after `since`, and so may have to be copied. Fails if the tree has
 * something that cannot be: a mount point or a device.
 */
int directory_measure(int parent, const char *name, struct timespec since, uint64_t *bytes);
/*
 * Each directory is replaced with a new one. The other entries are only renamed, so a file that is
 * being written loses nothing. After a failure, the tree has what it had before, except that an
 * entry whose name has been taken meanwhile stays in a directory beside it.
 */
int directory_copy_up(int parent, const char *name, struct copy_up_record *record);
void directory_copy_up_undo(const struct copy_up_record *record);
