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

struct notes {
	int dir;
	char label[96]; /* OWNER_LABEL=VALUE */
};

#define NOTES_INIT        \
	{                 \
		.dir = -1 \
	}
#define AUTO_NOTES AUTO(notes_close)

int notes_open(struct notes *notes, const char *engine, struct vitro_error *err);
void notes_close(struct notes *notes);
/* Returns whether this VITRO_HOME has ever created anything with the engine. */
bool notes_exist(const char *engine);
/*
 * Writes a permanent file in the cache directory for the engine to read. `name` must contain a dot.
 */
int notes_provide_file(const char *engine, const char *name, const char *text, char **path,
		       struct vitro_error *err);

/* `key` may be any string. */
bool notes_recall(const struct notes *notes, const char *key, struct buffer *text);
void notes_keep(const struct notes *notes, const char *key, const char *text);
void notes_drop(const struct notes *notes, const char *key);
void notes_drop_all(const struct notes *notes);

/* Adds bytes to a hash that is used for naming. It does not resist deliberate collisions. */
uint64_t name_hash(uint64_t so_far, const void *bytes, size_t size);
