/*
 * Reads what a sandbox's changes are relative to: the project's layers, and over them what has been
 * applied since. Paths are relative to the project, and "" is its top.
 */
#pragma once

#include "fs/lower_stack.h"
#include "project/project.h"
#include "workflow/project/version.h"

struct base {
	struct lower_stack layers;
	struct applied applied;
	/* The directory that was looked into last. */
	char *directory;
	struct lower_stack entered;
	/* The file that was read last. */
	struct buffer bytes;
	void *mapping;
	size_t mapping_size;
};

int base_open(struct base *base, int sandbox_dir, const struct project *project,
	      struct vitro_error *err);
void base_release(struct base *base);

/* These two see only the layers. The first leaves `st` zeroed if they have no such path. */
int base_stat(struct base *base, const char *path, struct stat *st, struct vitro_error *err);
/* Appends the paths in a directory. Some may be repeated, or deleted by a higher layer. */
int base_list(struct base *base, const char *directory, struct strlist *paths,
	      struct vitro_error *err);

/* The data is valid until the next call. */
int base_read(struct base *base, const char *path, struct version *version,
	      struct vitro_error *err);

/* Returns the allocated path of `name` in such a directory, or NULL. */
static inline char *project_path(const char *directory, const char *name)
{
	return format_text("%s%s%s", directory, *directory ? "/" : "", name);
}

/* Returns the allocated directory of such a path, or NULL. */
static inline char *project_parent(const char *path)
{
	const char *slash = strrchr(path, '/');

	return strndup(path, slash ? (size_t)(slash - path) : 0);
}
