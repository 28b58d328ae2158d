/* Changes the Git repositories of a project so that they work in a sandbox, and hold no logins. */
#pragma once

#include "base/strlist.h"
#include "project/graft.h"

/*
 * `worktrees` are the directories of the project `source` that have a .git, sorted and relative to
 * it. Its top is "".
 */
int git_grafts_find(const char *source, const struct strlist *worktrees, struct grafts *grafts,
		    struct vitro_error *err);
