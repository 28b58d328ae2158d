/*
 * Fetches the commits that were made in a sandbox to branches below vitro/ in the host's
 * repositories. Nothing else in them changes, and no program runs.
 */
#pragma once

#include "project/git_refs.h"
#include "project/project.h"
#include "sandbox/files/tree_query.h"

/* All of these are borrowed. Keep the workload frozen, so that refs and objects agree. */
struct commit_source {
	const struct tree_client *client;
	const struct project *project;
	/* Directories in the project whose .git may be new. The top is "". May be NULL. */
	const struct strlist *new_repositories;
};

struct commit_target {
	const char *name; /* of the sandbox */
	int sandbox_dir;  /* -1 for a one-shot sandbox */
	bool is_dry_run;
};

struct fetched_ref {
	char *ref; /* in the sandbox, such as HEAD or refs/stash; it may hold any byte */
	char id[REF_ID_SIZE];
	char commit[REF_ID_SIZE]; /* differs from `id` for an annotated tag */
	bool needs_branch;	  /* a tag does not, if its commit is fetched anyway */
	char *branch;		  /* on the host, such as vitro/NAME; commits_publish() sets it */
};

struct fetched_repository {
	char *path;    /* of its work tree, relative to the project */
	char *git_dir; /* in the sandbox, likewise */
	char *refusal; /* why its commits cannot be fetched, or NULL; then it has no refs */
	struct fetched_ref *refs;
	size_t ref_count;
	struct fetch_state *state;
};

/* The repositories that have commits, from the top down. A zeroed struct has none. */
struct commits {
	struct fetched_repository *repositories;
	size_t count;
};

#define AUTO_COMMITS AUTO(commits_release)

/* Copies and checks the new objects. It writes only in VITRO_HOME. */
int commits_prepare(struct commits *commits, const struct commit_source *source,
		    struct vitro_error *err);
/* Chooses the branches, and writes the objects and then those. It does not need the sandbox. */
int commits_publish(struct commits *commits, const struct commit_target *target,
		    struct vitro_error *err);
/* Returns 1 if the sandbox has commits that commits_publish() has not brought to the host. */
int commits_are_unfetched(const struct commit_source *source, int sandbox_dir,
			  struct vitro_error *err);
/* Returns whether any commits were prepared, and have not been given a branch yet. */
bool commits_lack_branches(const struct commits *commits);
void commits_release(struct commits *commits);

void fetched_repository_release(struct fetched_repository *repository);
/* Makes `cause` the refusal if it is about the repository's contents, and otherwise returns it. */
int fetched_repository_refuse(struct fetched_repository *repository,
			      const struct vitro_error *cause, struct vitro_error *err);
