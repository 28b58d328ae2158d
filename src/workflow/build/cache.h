/*
 * The build cache. Each image name has a directory in VITRO_HOME/builds with the last build's
 * Dockerfile, its log, and an entry with the digests of its inputs and its image.
 */
#pragma once

#include "workflow/build/job.h"

struct memo_entry {
	struct digest recipe; /* also covers the steps' other inputs */
	struct digest stamp;
	struct digest content;
	struct digest base;
	struct digest image;
	char engine[32];
};

struct memo {
	int dir;
	struct memo_entry last; /* zeroed if there is none */
	struct target settled;	/* the target as that build resolved it */
};

#define AUTO_MEMO AUTO(memo_close)

/* Waits for any other build of the same name to finish, and prunes expired directories. */
int memo_open(struct memo *memo, const struct build_job *job);
void memo_close(struct memo *memo);

/* Returns an unlinked temporary file. */
int memo_temporary(const struct memo *memo, struct vitro_error *err);
/* Stores the outcome's Dockerfile and log. If `entry` is NULL, the next build reuses nothing. */
int memo_keep(const struct memo *memo, const struct build_job *job, const struct memo_entry *entry);
/* Restores the last build's log and detection results into the outcome. */
int memo_recall(struct memo *memo, const struct build_job *job);
