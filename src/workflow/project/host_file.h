/*
 * Reads and replaces files in the host's project while the user may be editing them. `root` is the
 * project's directory, and no symbolic link below it is followed.
 */
#pragma once

#include "workflow/project/version.h"

struct host_file {
	struct stat st;		/* zeroed if nothing is there */
	struct version version; /* has no mode if it is a directory or a special file */
	bool has_writer;	/* a process has it open for writing */
	int fd;
	struct buffer bytes;
};

#define HOST_FILE(name) AUTO(host_file_release) struct host_file name = { .fd = -1 }

void host_file_release(struct host_file *file);
int host_file_read(int root, const char *path, struct host_file *file);
/* Opens the directory that holds `path`, as O_PATH. */
int host_open_parent(int root, const char *path);
/* Whether an errno value says that a path does not exist, or has something else in its way. */
bool is_absent(int cause);

enum host_outcome {
	HOST_DONE,
	HOST_EDITED, /* the host changed the file meanwhile, and it is as the host left it */
	HOST_SAVED,  /* the host changed both files, and one is kept beside the other */
};

/* Turns the record's file from `before` into `result`. Returns an enum host_outcome, or -1. */
int host_file_replace(int root, const struct applied_record *record, size_t index,
		      const struct version *result, bool must_sync);
/* Deals with the temporary files of a replacement that was killed. Returns the same. */
int host_file_recover(int root, const struct applied_record *record, size_t index);
/* Removes the parents of `path` that are empty, as Git does. */
void host_remove_empty_parents(int root, const char *path);
