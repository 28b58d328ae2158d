/*
 * The build cache. Each image name has a directory in VITRO_HOME/builds with the last build's
 * Dockerfile, its log, and an entry with the digests of its inputs and its image.
 */
#pragma once

#include "workflow/build/job.h"

#define BUILDS_PART "builds"
/* With 16 hexadecimal digits, this names the image of a build that the user did not name. */
#define UNNAMED_PREFIX "localhost/vitro-build:"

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

/* The name of a directory in the cache. */
struct build_key {
	char text[17];
};

/* `engine` is the one that was asked for, which may be "auto". */
int build_key_of(const char *engine, const char *image, struct build_key *key,
		 struct vitro_error *err);
bool is_build_key(const char *text);
/*
 * Returns a locked descriptor of the directory `key` in `cache` if no build uses it and none has
 * for `age_ms`, and otherwise -1.
 */
int build_cache_lock_if_old(int cache, const char *key, uint64_t age_ms);
/* Returns the engine that has the image of the directory's entry, or NULL. */
const struct engine *build_cache_engine(int dir);
