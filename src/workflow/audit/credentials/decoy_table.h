/* Reads data/audit/decoy_files.txt. */
#pragma once

#include "base/text/slice.h"

/* The slices point into the embedded file. */
struct decoy_entry {
	struct slice path;    /* relative to the home directory */
	struct slice readers; /* globs, separated by spaces */
	struct slice text;    /* empty if it is not to be planted */
};

/* Moves to the next entry, or to the first if `entry` is zeroed. Returns false at the end. */
bool decoy_entry_next(struct decoy_entry *entry);
/* Returns whether a program or a package of this name may read a credential at `path`. */
bool decoy_has_reader(const char *path, const char *name);
