/*
 * Walks a tree that may be hostile, one entry at a time. It follows no symbolic link, opens only
 * directories, does not recurse, and holds a bounded number of descriptors at any depth.
 */
#pragma once

#include <sys/stat.h>

#include "base/buffer.h"
#include "base/strlist.h"

enum walk_event {
	WALK_ENTRY,	 /* a directory's contents follow, unless walk_skip() is called */
	WALK_LEAVE,	 /* after a directory's contents; of `st`, only the type is set */
	WALK_UNREADABLE, /* in place of a directory's contents and its WALK_LEAVE, or of an entry */
};

/* An entry is valid until the next call. */
struct walk_entry {
	enum walk_event event;
	int dir; /* the directory that holds it */
	const char *name;
	const char *path; /* from the top, without a leading slash; may be longer than PATH_MAX */
	size_t depth;	  /* 0 in the top directory */
	struct stat st;
	int cause; /* the errno of WALK_UNREADABLE */
};

struct walk_level;

struct walk {
	struct walk_level *levels;
	size_t count;
	struct buffer path;
	bool descend;
};

#define AUTO_WALK AUTO(walk_release)

/* Walks what is below the directory `name` in `dir`. Entries that vanish meanwhile are left out. */
int walk_start(struct walk *walk, int dir, const char *name);
/* Returns 1 with an entry, 0 at the end, or -1. */
int walk_next(struct walk *walk, struct walk_entry *entry);
void walk_skip(struct walk *walk);
void walk_release(struct walk *walk);

/* Returns false if it cannot be read. Preserves errno. */
bool is_empty_directory(int dir);
/* Lists the directory `path` in `dir`, sorted and without dot files. A missing one is empty. */
int directory_entries(int dir, const char *path, struct strlist *entries);
