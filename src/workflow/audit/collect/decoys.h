/* Plants fake credentials in the home directory. No installer has a reason to open them. */
#pragma once

#include "workflow/audit/collect/audit_sandbox.h"

/* Must be zero-initialized. The paths are absolute. */
struct decoys {
	struct strlist files;
	struct strlist directories; /* created for the files; parents first */
};

void decoys_release(struct decoys *decoys);

/* Never replaces an existing file. For each decoy that is skipped, adds the reason to `gaps`. */
int decoys_plant(struct decoys *decoys, const struct audit_sandbox *sandbox, struct strlist *gaps,
		 struct vitro_error *err);
/*
 * Removes the decoys that the command has not replaced, and the directories that this leaves empty.
 */
int decoys_remove(const struct decoys *decoys, const struct audit_sandbox *sandbox,
		  struct vitro_error *err);
