/* Locates a repository on the host, and reads its index. Nothing here writes or runs anything. */
#pragma once

#include "project/git_config.h"

/* The paths are absolute and without symbolic links. */
struct gitdir {
	char *work_tree;
	char *own;    /* has HEAD and the index */
	char *common; /* has the objects and branches; differs only for a linked worktree */
	struct gitconfig config; /* without the user's global settings */
	/*
	 * The repository is in the work tree, or names the work tree as its own. Otherwise .git may
	 * have come in a download, and point at any repository of the user's.
	 */
	bool is_confirmed;
};

#define AUTO_GITDIR AUTO(gitdir_release)

void gitdir_release(struct gitdir *repository);
/* Returns 1, or 0 if `work_tree` has no .git that leads to a repository. */
int gitdir_open(struct gitdir *repository, const char *work_tree);
/* Does the same for the nearest of `directory` and its parents that has one. */
int gitdir_find(struct gitdir *repository, const char *directory);

bool gitdir_has_sha256(const struct gitdir *repository);
bool gitdir_has_reftable(const struct gitdir *repository);

/*
 * Lists the paths in the bytes of an index, which may be hostile. Returns 1, or 0 and no paths if
 * it is damaged or split. `with_intended` includes those of `git add --intent-to-add`.
 */
int index_list_paths(const struct buffer *index, bool with_intended, struct strlist *paths);
/* Returns whether such a list, once sorted, has `path` or a file below it. */
bool index_has(const struct strlist *paths, const char *path);
/* Lists the paths in the repository's index, sorted, as index_list_paths() does. */
int gitdir_list_tracked(const struct gitdir *repository, struct strlist *paths);
