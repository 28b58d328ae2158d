/* Lists the packages that an audited command installed, changed and removed. */
#pragma once

#include "workflow/audit/collect/changes.h"
#include "workflow/audit/packages/declarations.h"

/*
 * After changes_collect(). Adds to `report`, sorted by manager and name:
 *
 *	"packages": [{manager, name, version, change, previous_version, declared, declared_by,
 *		      path}]
 *
 * `manager` is "dpkg" or "apk", whose packages are the system's, or "npm" or "pip". `change` is
 * "installed", "changed" (to any other version) or "removed". `previous_version` is null unless it
 * was changed. `path` is that of its record.
 * `declared_by` is null, a file of the target, "dependency of NAME" or "venv".
 *
 * Sets `is_packaged` on the changes that are these packages' own files, and `package` to {manager,
 * name, version} where one of them is known to own the file. `replaces_other_package` marks a file
 * that a Python package puts in the place of another's.
 * Records that could not be read are added to `gaps`, as sentences. `secrets` may be NULL.
 */
int packages_report(struct changes *changes, const struct declarations *declarations,
		    const struct strlist *secrets, json_t *report, struct strlist *gaps,
		    struct vitro_error *err);
