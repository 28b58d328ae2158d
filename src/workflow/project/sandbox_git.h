/* Reads what is new in a sandbox's repositories, as plain files and through its supervisor. */
#pragma once

#include "git/quarantine.h"
#include "workflow/project/commits.h"

/* Adds each repository whose refs name something that it did not have at the start. */
int sandbox_git_find(const struct commit_source *source, const struct strlist *layers,
		     struct commits *commits, struct vitro_error *err);
/* Copies the objects that were added to a repository to the quarantine in `directory`. */
int sandbox_git_copy_objects(const struct tree_client *client, const struct strlist *layers,
			     const char *git_dir, struct quarantine *quarantine, int directory,
			     struct vitro_error *err);
