/*
 * Moves a directory of an overlay wholly into the upper layer. It works through the merged view, so
 * it needs no access to the layers. Each function acts on the directory `name` in `parent`.
 */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>
#include <time.h>

/* What another process needs to undo a copy-up whose own process was killed. It is also stored. */
struct copy_up_record {
	char parent[PATH_MAX];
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
/* Copies up the entries, and leaves each in its place. This is the slow part of the next function.
 */
int directory_copy_up_files(int parent, const char *name);
/*
 * Each directory is replaced with a new one. The other entries are only renamed, so a file that is
 * open loses nothing. No other process may use the tree meanwhile. After a failure, it has what it
 * had before. With `uses_journal`, that also holds if the sandbox is killed, once it has restarted.
 */
int directory_copy_up(int parent, const char *name, struct copy_up_record *record,
		      bool uses_journal);
void directory_copy_up_undo(const struct copy_up_record *record);
/* Undoes what a journal records. Call it at a start, before any program runs. */
void directory_copy_up_recover(void);
