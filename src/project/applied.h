/*
 * What has been applied from a sandbox to its project. An applied version of a file takes the place
 * of the one in the project's layers as the base of later patches and merges.
 *
 * Each apply stores one record in the sandbox's directory before it writes to the project, and
 * marks each file there once it is done. The next apply can so finish one that was killed.
 */
#pragma once

#include "base/error.h"
#include "base/wire.h"
#include "fs/transfer/fingerprint.h"

/* A file as Git sees it. */
struct version {
	uint32_t mode; /* S_IFREG with 0644 or 0755, S_IFLNK, or 0 if there is none */
	uint64_t size;
	const char *data; /* borrowed */
};

/* Recognises a version without its data. The fingerprint covers the type too. */
struct version_id {
	uint32_t mode;
	uint64_t fingerprint;
};

struct applied_file {
	char *path;
	struct version version; /* the sandbox's */
	bool is_done;

	char *host_path; /* differs from `path` if the host has renamed the file */
	struct version_id before;
	struct version_id after;
	uint32_t source; /* 1 + the index of a file whose deletion is part of this step, or 0 */
};

struct applied_record {
	struct fingerprint_key key;
	uint64_t token; /* is part of the names of its temporary files */
	struct applied_file *files;
	size_t count;
	bool is_closed;

	size_t number;
	size_t marks_at;
	void *mapping;
	size_t mapping_size;
};

struct applied {
	struct applied_record *records; /* the oldest first */
	size_t record_count;
	size_t next_number;
	const struct applied_file **files; /* the latest that is done of each path, sorted */
	size_t count;
};

#define AUTO_APPLIED AUTO(applied_release)

/* A `sandbox_dir` of -1, which stands for a sandbox that is gone, has no records. */
int applied_load(int sandbox_dir, struct applied *applied, struct vitro_error *err);
void applied_release(struct applied *applied);
/* Returns NULL unless `path` has been applied. */
const struct version *applied_find(const struct applied *applied, const char *path);
size_t applied_count(int sandbox_dir);
/* Removes the records. */
int applied_clear(int sandbox_dir, struct vitro_error *err);
/* Gives a fork, or a snapshot, its parent's records. */
int applied_copy(int parent_dir, int fork_dir, struct vitro_error *err);

/* Both return a descriptor for the marks. The caller must exclude every other apply. */
int applied_record_create(int sandbox_dir, struct applied_record *record, struct vitro_error *err);
int applied_record_open(int sandbox_dir, const struct applied_record *record,
			struct vitro_error *err);
/* Marks a file as done. The index past the last file closes the record. */
int applied_record_mark(int fd, const struct applied_record *record, size_t index,
			struct vitro_error *err);

/*
 * `ls` remembers whether a stopped sandbox has unapplied work, because finding out starts it. The
 * first returns 1 or 0, or -1 if that is unknown. Whatever changes its files must call the last.
 */
int unapplied_recall(int sandbox_dir);
void unapplied_remember(int sandbox_dir, bool has_unapplied);
void unapplied_forget(int sandbox_dir);
