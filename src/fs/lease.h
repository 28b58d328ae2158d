/*
 * Tracks whether a directory in VITRO_HOME has a live owner. Both kinds of lock are open file
 * description locks: a process that inherits the descriptor inherits the lock, and it is released
 * however that process ends. docs/development/architecture.md lists the states and the lock held in
 * each.
 */
#pragma once

#include <stdbool.h>

#include "base/strlist.h"

#define LEASE_FILE "lease"
#define ID_DIGITS 64
/* A shorter id prefix could too easily be a mistyped name, such as "db". */
#define ID_PREFIX_DIGITS 6

int random_id(char id[ID_DIGITS + 1]);
bool is_id(const char *text);

enum lease_part {
	LEASE_FILES,   /* the files are mounted, or are being created or removed */
	LEASE_RUNNING, /* the sandbox accepts commands */
};

/* Only the directory's owner creates its lease, and a lease in use is never unlinked. */
int lease_create(int dir);
int lease_open(int dir);
/* Fails with EAGAIN if someone else holds the lock. */
int lease_take(int lease, enum lease_part part);
/* Returns whether an open file other than `lease` holds the lock, or true if the query fails. */
bool lease_is_taken(int lease, enum lease_part part);

/*
 * Claims the name `id` in `parent` while it has no lease file: from before the directory is created
 * until its lease exists, and while it is being deleted.
 */
int id_lock(int parent, const char *id);
void id_unlock(int parent, const char *id);

/* Keeps a cache's directory from being collected for as long as `dir` is open. */
int directory_hold(int dir);
bool directory_is_held(int parent, const char *name);

/* Lists the directories in `parent` that have no owner. They will never have one again. */
int list_unowned(int parent, struct strlist *ids);
