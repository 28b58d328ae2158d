/* Finds where the host has moved the files that the sandbox changed. */
#pragma once

#include "workflow/project/changes.h"
#include "workflow/project/renames.h"

/*
 * Adds to `found`, for each of `missing`, its new path or "". Adds nothing if none of them takes
 * part. Otherwise this walks the whole project.
 */
int host_renames_find(struct vitro_changes *changes, int root, const struct rename_file *missing,
		      size_t count, struct strlist *found, struct vitro_error *err);
