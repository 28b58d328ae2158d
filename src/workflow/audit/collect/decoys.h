/* Fake credentials in the home directory. Nothing that installs software has a reason to open them.
 */
#pragma once

#include "workflow/audit/collect/audit_sandbox.h"

/* Zeroed at first. The paths are absolute. */
struct decoys {
	struct strlist files;
	struct strlist directories; /* made for them; parents first */
};

void decoys_release(struct decoys *decoys);

/* It replaces no file. Why a decoy is missing is added to `gaps`, as sentences. */
int decoys_plant(struct decoys *decoys, const struct scene *scene, struct strlist *gaps,
		 struct vitro_error *err);
/* Takes out those that the command has not replaced, with the directories that are then empty. */
int decoys_remove(const struct decoys *decoys, const struct scene *scene, struct vitro_error *err);
