/*
 * Matches the patterns of a .gitignore, which may be hostile. libgit2 is not used, because it drops
 * a line such as !*.log that overrides another file.
 */
#pragma once

#include "base/text/slice.h"

/* A zeroed one has no patterns. */
struct gitignore {
	bool ignores_case; /* set this before adding any */
	struct gitignore_pattern *patterns;
	size_t count;
	size_t size; /* bytes of memory, which is also a measure of the cost of a match */
};

enum gitignore_verdict { GITIGNORE_UNDECIDED, GITIGNORE_IGNORED, GITIGNORE_KEPT };

void gitignore_release(struct gitignore *rules);
/* Appends the lines of a file. A later line overrides an earlier one. */
int gitignore_add(struct gitignore *rules, struct slice text);
/* `path` is relative to the file's directory. Its parents are not matched. */
enum gitignore_verdict gitignore_match(const struct gitignore *rules, const char *path,
				       bool is_directory);
