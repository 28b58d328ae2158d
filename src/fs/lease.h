/*
 * Tells whether a directory in VITRO_HOME has an owner. Both kinds of lock here belong to an open
 * file, so they pass to the process that inherits the descriptor, and end however that process
 * does. docs/architecture.md has the states, and the lock that each holds.
 */
#pragma once

#include <stdbool.h>

#include "base/strlist.h"

#define LEASE_FILE "lease"
#define ID_DIGITS 64
/* A shorter prefix of an id is too easily a mistyped name, as "db" is. */
#define ID_PREFIX_DIGITS 6

int random_id(char id[ID_DIGITS + 1]);
bool is_id(const char *text);

enum lease_part {
	LEASE_FILES,   /* its files are mounted, or are being made or removed */
	LEASE_RUNNING, /* it takes commands */
};

/* Only the directory's owner makes its lease, and nobody unlinks one that is in use. */
int lease_create(int dir);
int lease_open(int dir);
/* EAGAIN if another has it. */
int lease_take(int lease, enum lease_part part);
/* Whether an open file other than `lease` has it. True if that cannot be told. */
bool lease_is_taken(int lease, enum lease_part part);

/*
 * Owns the name `id` in `parent` while there is no lease in it to say so: from before the
 * directory is made until it has one, and while it is deleted.
 */
int id_lock(int parent, const char *id);
void id_unlock(int parent, const char *id);

/* Lists the directories in `parent` that have no owner. They will never have one again. */
int list_unowned(int parent, struct strlist *ids);
