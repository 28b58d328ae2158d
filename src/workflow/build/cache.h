/*
 * What is kept of the last build of one name: a directory in VITRO_HOME/builds with its Dockerfile,
 * its log, and an entry that tells what went in and what came out.
 */
#pragma once

#include "workflow/build/job.h"

struct memo_entry {
	struct digest recipe; /* and all else that the steps were given */
	struct digest stamp;
	struct digest content;
	struct digest base;
	struct digest image;
	char engine[32];
};

struct memo {
	int dir;
	struct memo_entry last; /* zeroed if there is none */
	struct target settled;	/* what that build found the target to be */
};

#define AUTO_MEMO AUTO(memo_close)

/* Waits until no other build of the name is under way. Removes what has long been unused. */
int memo_open(struct memo *memo, const struct build_job *job);
void memo_close(struct memo *memo);

/* A file with no name. */
int memo_temporary(const struct memo *memo, struct vitro_error *err);
/* Keeps the outcome's Dockerfile and log. Without an entry, the next build starts afresh. */
int memo_keep(const struct memo *memo, const struct build_job *job, const struct memo_entry *entry);
/* Gives the outcome the last build's log and findings. */
int memo_recall(struct memo *memo, const struct build_job *job);
