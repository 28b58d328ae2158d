/* Decides which paths of a project are considered: by the PATHs given, and by the ignore rules. */
#pragma once

#include "workflow/project/changes.h"
#include "workflow/project/sandbox_ignore.h"

/* Adds a PATH as the user wrote it to `changes->named`. */
int selection_add(struct vitro_changes *changes, const char *given, struct vitro_error *err);
/* With `is_directory`, a path also counts if a named one is below it. */
bool selection_has(const struct strlist *named, const char *path, bool is_directory);
/* Returns 1 if the ignore rules leave the path out. A new one is then added to `changes->ignored`.
 */
int selection_skips(struct vitro_changes *changes, struct sandbox_ignore *own_rules,
		    const char *path, bool is_directory, bool is_in_base, struct vitro_error *err);
