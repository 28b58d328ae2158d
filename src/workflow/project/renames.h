/* Pairs deleted files with added ones that are the same, or at least half the same. */
#pragma once

#include "workflow/project/version.h"

struct rename_file {
	const char *path;
	struct version version; /* takes part only if it is a regular file that is not empty */
	bool is_deleted;
	struct rename_file *partner;
	int similarity; /* in percent */
};

/* Returns the entry for a change, which takes no part unless it adds or deletes a file. */
struct rename_file rename_file_of(const char *path, const struct version *old,
				  const struct version *new);
int renames_find(struct rename_file *files, size_t count, struct vitro_error *err);
