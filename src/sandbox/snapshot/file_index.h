/*
 * The state of a sandbox's own files at one moment. Comparing two indexes tells what a layer must
 * hold to lead from the first to the second. See files_fetch_changes().
 */
#pragma once

#include "proto/files.h"
#include "sandbox/files/freeze_request.h"

struct indexed_file {
	struct index_entry entry;
	/* file_index_compare() sets these. */
	bool is_wanted;
	bool is_replaced; /* a directory of which nothing that the earlier index had may show */
};

/* Sorted by path. A zeroed index is that of an overlay that has no files of its own. */
struct file_index {
	struct fingerprint_key key;
	uint64_t mark; /* for the caller, to tell what a stored index belongs to */
	/* The caller sets these before the index is fetched. See struct diff_request. */
	bool for_commit;
	bool with_image;
	struct indexed_file *files;
	size_t count;
};

#define AUTO_FILE_INDEX AUTO(file_index_release)

void file_index_release(struct file_index *index);
struct indexed_file *file_index_find(const struct file_index *index, const char *path, size_t size);

/* `freeze` is NULL if no workload has started. The index gets the key of `since`, unless that is
 * empty. */
int file_index_fetch(int control_fd, struct freeze_request *freeze, const struct file_index *since,
		     bool with_snapshots, struct file_index *index, struct vitro_error *err);
/* Makes the index that a container had before anything changed its image's files. */
int file_index_from_baseline(int sandbox_dir, struct file_index *index, struct vitro_error *err);

/* What leads from one index to another. */
struct index_changes {
	struct buffer wanted;	  /* as in struct diff_request */
	struct strlist whiteouts; /* absolute paths */
};

int file_index_compare(const struct file_index *since, struct file_index *now,
		       struct index_changes *changes, struct vitro_error *err);

/*
 * These keep an index as the file `name` in a sandbox's directory. The name must end with
 * INDEX_SUFFIX, so that a rollback removes it. An index is not synced: loading returns 0, and
 * leaves `index` empty, if it is missing or damaged, and otherwise 1.
 */
#define INDEX_SUFFIX ".index"
int file_index_store(int sandbox_dir, const char *name, const struct file_index *index,
		     struct vitro_error *err);
int file_index_load(int sandbox_dir, const char *name, struct file_index *index);
