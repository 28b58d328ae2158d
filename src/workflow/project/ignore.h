/*
 * Says which paths of a project Git ignores. Every rule comes from the host's directory, so the
 * sandbox has no say in them. Paths are relative to the project.
 */
#pragma once

#include "base/error.h"

struct ignore_rules {
	const char *source;	 /* borrowed */
	struct work_tree *trees; /* the project's own, and those of its submodules */
	size_t tree_count;
	/* The directory that was asked about last, after its parents. */
	struct ignore_level *levels;
	size_t depth;
};

void ignore_rules_release(struct ignore_rules *rules);

/* These return 1 or 0. A tracked directory is one with a tracked file below it. */
int ignore_matches(struct ignore_rules *rules, const char *path, bool is_directory,
		   struct vitro_error *err);
int ignore_is_tracked(struct ignore_rules *rules, const char *path, struct vitro_error *err);
/* Whether the directory is a repository that a .git elsewhere leads to. */
int ignore_is_repository(struct ignore_rules *rules, const char *path, struct vitro_error *err);

/* Whether any file system would take `name` for .git. */
bool is_git_name(const char *name);
