/*
 * Reads and writes branches that are stored as files. libgit2 can do so only in a repository that
 * it can open, which one with extensions.worktreeConfig or of another owner is not.
 */
#pragma once

#include "base/text/slice.h"
#include "project/git_dir.h"

/* A SHA-1 or SHA-256 id in hexadecimal, with its NUL. */
#define REF_ID_SIZE 65

/* If `text` starts with an id, this moves past it and one more byte. */
bool take_ref_id(struct slice *text, char id[static REF_ID_SIZE]);
/* Moves past the next ref in the text of packed-refs. Returns false at the end. */
bool take_packed_ref(struct slice *text, char id[static REF_ID_SIZE], struct slice *name);
/* Appends the ids that HEAD, the refs and the stashes have in `git_dir`. */
int list_ref_ids(const char *git_dir, struct strlist *ids);

/* Sets `id` to "" if there is no such branch. Returns 1 if one by that name could not be moved. */
int branch_read(const struct gitdir *repository, const char *branch, char id[static REF_ID_SIZE]);
/* Fails unless the branch is still at `previous`, which is "" for a new one. */
int branch_move(const struct gitdir *repository, const char *branch, const char *previous,
		const char *id, struct vitro_error *err);
