/*
 * Says which paths the sandbox's own .gitignore files ignore, and which its own index tracks. Both
 * are hostile. Paths are relative to the project.
 */
#pragma once

#include "sandbox/files/tree_query.h"
#include "workflow/project/base.h"

struct sandbox_ignore {
	/* These three are borrowed. */
	const struct tree_client *client;
	const struct project *project;
	struct base *base;
	struct ignore_directory *directories; /* sorted, except for those being listed */
	size_t count;
	size_t sorted_count;
	uint64_t bytes;
	uint64_t work;
};

void sandbox_ignore_release(struct sandbox_ignore *rules);

/* Does a TREE_LIST query, and takes in the rules of those directories. Parents must come first. */
int sandbox_ignore_list(struct sandbox_ignore *rules, const struct strlist *directories,
			tree_callback *take, void *context, struct vitro_error *err);

bool sandbox_ignore_matches(struct sandbox_ignore *rules, const char *path, bool is_directory);
/* Returns 1 if `path` or a file below it is tracked, or if the index cannot be understood. */
int sandbox_ignore_is_tracked(struct sandbox_ignore *rules, const char *path,
			      struct vitro_error *err);
