/* The state of a project's files in memory: what a scan found, or what the cache's layers hold. */
#pragma once

#include <limits.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/wire.h"
#include "project/git_copy.h"

#define TREE_MAX_DEPTH 256

struct project_entry {
	char *name;
	uint32_t mode; /* with the type, or 0 if the entry has been taken out */
	uint64_t inode;
	uint64_t size;
	int64_t mtime;
	int64_t ctime;
	uint32_t mtime_ns;
	uint32_t ctime_ns;
	/* It was copied so soon after a change that a further one may have kept its timestamps. */
	bool is_racy;
	uint32_t passed_rules; /* those of the credential_filter that found none in it, or 0 */
	uint32_t layer;	       /* the highest layer that has it, counted from the bottom */
	struct project_entry *children; /* sorted by name */
	size_t child_count;
	const struct git_file *git_file; /* for an entry of a .git; borrowed, and not stored */
};

wire_codec project_entry_codec;
DEFINE_WIRE_RELEASE(tree_release, struct project_entry, project_entry_codec)

void project_entry_set_stat(struct project_entry *entry, const struct stat *st);
void tree_sort(struct project_entry *directory);
/* Returns NULL if `directory` is NULL or has no such entry. */
struct project_entry *tree_find(const struct project_entry *directory, const char *name);

/* An entry and its two paths. */
struct tree_place {
	struct project_entry *entry;
	char *path; /* in the project, whose top is "" */
	char *host; /* absolute, and without symbolic links */
	unsigned depth;
	bool is_excluded; /* a directory that is there only for what --include names in it */
};

#define AUTO_TREE_PLACE AUTO(tree_place_release)

int tree_place_top(struct project_entry *top, const char *source, struct tree_place *place,
		   struct vitro_error *err);
int tree_place_child(const struct tree_place *parent, struct project_entry *child,
		     struct tree_place *place, struct vitro_error *err);
void tree_place_release(struct tree_place *place);
/* Opens a path that has no symbolic links in it, and fails with ELOOP if it now has one. */
int tree_open(int dir, const char *path, int flags);
/* Returns whether an errno value says that an entry was removed or replaced. */
bool tree_is_gone(int cause);
