/*
 * The directory projects/ of VITRO_HOME. It has one cache for each combination of a host directory,
 * patterns and owner, which is a directory named by their hash:
 *
 *	KEY/source   a symbolic link to the host's directory
 *	KEY/index    the layers of the latest start, and the state of each file in them
 *	KEY/ID/      a layer. It never changes, and stays while a sandbox's record names it
 *	lock         one byte for each cache
 */
#pragma once

#include "project/tree.h"

#define PROJECTS_PART "projects"
#define CACHE_KEY_DIGITS 32
#define CACHE_SOURCE_LINK "source"
#define CACHE_INDEX_FILE "index"

struct project_cache {
	char key[CACHE_KEY_DIGITS + 1];
	int parent;
	int lock;
	int dir; /* -1 if the cache does not exist */
};

#define PROJECT_CACHE_INIT                          \
	{                                           \
		.parent = -1, .lock = -1, .dir = -1 \
	}
#define AUTO_PROJECT_CACHE AUTO(project_cache_close)

/* Locks the cache `key`. Returns 1, or 0 if another process is using it, to be called again. */
int project_cache_try_lock(struct project_cache *cache, struct vitro_error *err);
void project_cache_close(struct project_cache *cache);

/*
 * Discards the layers of a locked cache that no sandbox pins and `current` does not name. If none
 * is left, the cache goes too. Returns their number.
 */
int project_cache_collect(const struct project_cache *cache, const struct strlist *current,
			  struct vitro_error *err);
/*
 * Does that for every cache that is not in use, or only for those whose directory on the host has
 * gone. The next sweep deletes the files.
 */
int project_caches_collect(bool only_orphans, struct vitro_error *err);
/* Adds the paths in VITRO_HOME that this would remove if the sandboxes `gone` did not exist. */
int project_list_unused(const struct strlist *gone, struct strlist *paths, struct vitro_error *err);
bool is_project_key(const char *name);
