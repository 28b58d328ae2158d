/* The changes that a sandbox has made to its project, copied to the host at one instant. */
#pragma once

#include "workflow/project/base.h"
#include "workflow/project/commits.h"
#include "workflow/project/ignore.h"

struct project_change {
	char *path; /* relative to the project; no component is .git, "." or ".." */
	struct version old;
	struct version new;
};

struct vitro_changes {
	struct project project;
	struct base base;
	struct ignore_rules rules;
	int sandbox_dir; /* -1 for a one-shot sandbox */
	uint64_t rollback_serial;
	struct strlist secrets;
	struct strlist named; /* the caller's paths, relative to the project; none means all */
	struct project_change *items; /* sorted by path */
	size_t count;
	struct strlist ignored; /* new files and directories that were left out */
	void *mapping;		/* holds the data of their versions */
	size_t mapping_size;
	/* Only if no path is named. With `names_only`, just the flag is set. */
	struct commits commits;
	bool has_unfetched_commits;
	char *sandbox_name; /* for the branches */
};

static inline void changes_free_pointer(struct vitro_changes **changes)
{
	vitro_changes_free(*changes);
}

#define AUTO_CHANGES AUTO(changes_free_pointer)

struct collect_options {
	const char *const *paths; /* may be NULL */
	bool freezes;
	bool names_only;     /* the versions get no data */
	uint64_t timeout_ms; /* 0 for the usual */
};

/* Returns NULL if the sandbox has no project. Nothing is collected yet. */
int changes_new(int sandbox_dir, struct vitro_changes **changes, struct vitro_error *err);
int changes_fetch(struct vitro_changes *changes, int control_fd,
		  const struct collect_options *options, struct vitro_error *err);
/* Returns NULL if `path` has not changed. */
const struct project_change *changes_find(const struct vitro_changes *changes, const char *path);
