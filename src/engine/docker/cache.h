/*
 * A cache of facts about an engine, in VITRO_HOME/engines/NAME. An entry only saves a call to the
 * engine: a missing one is recreated, and a stale one makes a launch fail, which evicts it.
 */
#pragma once

#include <stdint.h>

#include "base/buffer.h"
#include "base/error.h"

/*
 * The label on every object that vitro creates in an engine. Its value identifies the VITRO_HOME.
 */
#define OWNER_LABEL "vitro.home"

struct engine_cache {
	int dir;
	char label[96]; /* OWNER_LABEL=VALUE */
};

#define ENGINE_CACHE_INIT \
	{                 \
		.dir = -1 \
	}
#define AUTO_ENGINE_CACHE AUTO(engine_cache_close)

int engine_cache_open(struct engine_cache *cache, const char *engine, struct vitro_error *err);
void engine_cache_close(struct engine_cache *cache);
/* Returns whether this VITRO_HOME has ever created anything with the engine. */
bool engine_cache_exists(const char *engine);
/*
 * Writes a permanent file in the cache directory for the engine to read. `name` must contain a dot.
 */
int engine_cache_write_file(const char *engine, const char *name, const char *text, char **path,
			    struct vitro_error *err);

/* `key` may be any string. */
bool engine_cache_get(const struct engine_cache *cache, const char *key, struct buffer *text);
void engine_cache_put(const struct engine_cache *cache, const char *key, const char *text);
void engine_cache_remove(const struct engine_cache *cache, const char *key);
void engine_cache_clear(const struct engine_cache *cache);

/* Adds bytes to a hash that is used for naming. It does not resist deliberate collisions. */
uint64_t name_hash(uint64_t so_far, const void *bytes, size_t size);
