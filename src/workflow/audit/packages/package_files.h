/* Marks the changes that are a package's own files, and the new directories that hold them. */
#pragma once

#include "workflow/audit/collect/changes.h"

/* `apk_names` are the names of the apk packages that changed, as an object's keys. */
int mark_system_files(struct changes *changes, const json_t *apk_names, struct vitro_error *err);
/* `npm_records` are the paths of the npm packages' records, as an object's keys. */
int mark_language_files(struct changes *changes, const json_t *npm_records,
			struct vitro_error *err);
/* Whether the change to `path`, or else to the nearest directory above it, has been marked. */
bool is_packaged(const struct changes *changes, const char *path);
