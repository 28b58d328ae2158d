/*
 * What one VITRO_HOME remembers about an engine, in engines/NAME. A note only saves a call: one
 * that is missing is made again, and one that is wrong makes a launch fail, which then drops it.
 */
#pragma once

#include <stdint.h>

#include "base/buffer.h"
#include "base/error.h"

/* On all that vitro makes in an engine. Its value tells which VITRO_HOME made it. */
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
/* Whether this VITRO_HOME has ever made something with the engine. */
bool notes_exist(const char *engine);
/* A file beside the notes that stays, for the engine to read. `name` has a dot. */
int notes_provide_file(const char *engine, const char *name, const char *text, char **path,
		       struct vitro_error *err);

/* `subject` is any text. */
bool notes_recall(const struct notes *notes, const char *subject, struct buffer *text);
void notes_keep(const struct notes *notes, const char *subject, const char *text);
void notes_drop(const struct notes *notes, const char *subject);
void notes_drop_all(const struct notes *notes);

/* Adds bytes to a hash that names things. It is no defence against one who picks the bytes. */
uint64_t name_hash(uint64_t so_far, const void *bytes, size_t size);
