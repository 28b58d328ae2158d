/* Parses commits and trees as strictly as `git fsck`, which libgit2 does not. */
#pragma once

#include "base/text/slice.h"
#include "git/libgit2.h"

struct tree_item {
	unsigned mode;
	struct slice name;
	git_oid id;
};

/* If `text` starts with a line of `key` and an id, this moves past it. */
bool take_id_line(struct slice *text, const char *key, git_oid *id);
/* `text` is what follows the parents of a commit. */
bool has_valid_authors(struct slice text);

/* Returns false at the end of the tree, or with `tree` not yet empty if it is malformed. */
bool take_tree_item(struct slice *tree, struct tree_item *item);
/* Returns why a tree is not safe to check out, or NULL if it is. */
const char *find_tree_fault(struct slice tree);
