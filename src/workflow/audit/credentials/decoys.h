/* Plants fake credentials in the home directory and the environment, and watches the real ones. */
#pragma once

#include "workflow/audit/collect/audit_sandbox.h"
#include "workflow/audit/credentials/tokens.h"

/* Must be zero-initialized. The paths are absolute. */
struct decoys {
	struct strlist files;	    /* sorted */
	struct strlist directories; /* created for the files; parents first */
	struct strlist real_files;  /* credentials of the image or the target */
	struct strlist variables;   /* NAME=VALUE */
	struct tokens tokens;
};

void decoys_release(struct decoys *decoys);

/*
 * Never replaces a file or a variable. A file that is in the place of a decoy is added to
 * `real_files`. For decoys that are skipped for any other reason, adds that to `gaps`.
 */
int decoys_plant(struct decoys *decoys, const struct audit_sandbox *sandbox, struct strlist *gaps,
		 struct vitro_error *err);
/* Gives the command the variables that it does not have, and has its reads of the files reported.
 */
int decoys_attach(const struct decoys *decoys, struct vitro_command *command,
		  struct vitro_error *err);
/*
 * Removes the decoys that the command has not replaced, and the directories that this leaves empty.
 */
int decoys_remove(const struct decoys *decoys, const struct audit_sandbox *sandbox,
		  struct vitro_error *err);
