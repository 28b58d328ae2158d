/*
 * The build cache. Each image name has a directory in VITRO_HOME/builds with the last build's
 * Dockerfile, its log, and an entry with the digests of its inputs and its image.
 */
#pragma once

#include "workflow/build/job.h"

struct build_cache_entry {
	struct digest recipe; /* also covers the steps' other inputs */
	struct digest stamp;
	struct digest content;
	struct digest base;
	struct digest image;
	char engine[32];
};

struct build_cache {
	int dir;
	struct build_cache_entry last; /* zeroed if there is none */
	struct target resolved;	       /* the target as that build resolved it */
};

#define AUTO_BUILD_CACHE AUTO(build_cache_close)

/* Waits for any other build of the same name to finish, and prunes expired directories. */
int build_cache_open(struct build_cache *cache, const struct build_job *job);
void build_cache_close(struct build_cache *cache);

/* Returns an unlinked temporary file. */
int build_cache_temp_file(const struct build_cache *cache, struct vitro_error *err);
/* Stores the outcome's Dockerfile and log. If `entry` is NULL, the next build reuses nothing. */
int build_cache_store(const struct build_cache *cache, const struct build_job *job,
		      const struct build_cache_entry *entry);
/* Restores the last build's log and detection results into the outcome. */
int build_cache_restore(struct build_cache *cache, const struct build_job *job);
