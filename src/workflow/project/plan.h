/* Works out what applying each change would do to the host's files, without writing anything. */
#pragma once

#include "workflow/project/changes.h"

struct step {
	const char *path;
	struct version old; /* the base */
	struct version new; /* the sandbox's */
	/* Static texts. Unless one is set, the rest describes what to do. */
	const char *hold;
	const char *conflict;

	const char *host_path; /* differs from `path` if the host has renamed the file */
	struct version_id before;
	struct version result;
	bool writes;  /* the host does not have the result yet */
	char *merged; /* the result's data, if it has edits of both sides */
	/* A renamed file that the host has edited is deleted only after its edits are in place. */
	struct step *source;
	bool is_source;
	bool is_in_the_way; /* another file can be written only once this one is deleted */
};

struct plan {
	struct vitro_changes *changes;
	int root; /* the host's directory */
	struct fingerprint_key key;
	struct step *steps; /* sorted by path */
	size_t count;
	struct strlist host_paths;
	bool is_busy; /* a conflict may pass by itself */
};

void plan_release(struct plan *plan);
/* `changes` and `root` must be set. The plan borrows from `applied`. */
int plan_make(struct plan *plan, const struct applied *applied, struct vitro_error *err);
