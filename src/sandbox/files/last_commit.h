/*
 * What a sandbox's directory keeps of its last commit, so that the next can add only what changed
 * since. It does not keep that image's layers from being removed.
 */
#pragma once

#include "image/store/staging.h"
#include "sandbox/snapshot/file_index.h"

/* The image's record, first in the staging directory and then in the sandbox's. */
#define LAST_COMMIT_FILE "commit"

struct last_commit {
	struct stored_image image;
	struct file_index index;
};

#define AUTO_LAST_COMMIT AUTO(last_commit_release)

/*
 * Returns whether there is one whose layers still exist. In vitro's own store, they are then pinned
 * in `staging`.
 */
bool last_commit_load(const struct staged_image *staging, int sandbox_dir,
		      struct last_commit *last);
/* If this fails, the next commit is only larger. */
void last_commit_store(const struct staged_image *staging, int sandbox_dir, int control_fd,
		       struct file_index *index);
void last_commit_release(struct last_commit *last);
