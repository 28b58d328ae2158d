/*
 * The directory that a probe writes its results to, locked by one probe at a time. Every file is
 * newly created relative to a descriptor, without following symbolic links. Files from the sandbox
 * go only under output/ and extracted/, so a workload can neither redirect nor replace a result.
 */
#pragma once

#include "base/buffer.h"

#define DIRECTORY_OUTPUT "output"
#define DIRECTORY_EXTRACTED "extracted"

struct directory {
	int dir;
	char *path; /* absolute, with symbolic links resolved */
};

#define DIRECTORY_INIT    \
	{                 \
		.dir = -1 \
	}

/*
 * Creates and locks the directory. Refuses if the results would replace files that no probe wrote.
 */
int directory_open(struct directory *directory, const char *path, struct vitro_error *err);
/* Removes an earlier probe's results, and nothing else. */
int directory_clear(const struct directory *directory, struct vitro_error *err);
void directory_release(struct directory *directory);

/*
 * The first two return a descriptor. The last also accepts DIRECTORY/NAME, and writes atomically.
 */
int directory_make(const struct directory *directory, const char *name, struct vitro_error *err);
int directory_create(const struct directory *directory, const char *name, struct vitro_error *err);
int directory_write(const struct directory *directory, const char *name, const struct buffer *bytes,
		    struct vitro_error *err);

struct file_name {
	char text[96];
};

/* Returns PART/NUMBER-WORDS.txt, using only the letters and digits of the untrusted `words`. */
struct file_name directory_name(const char *part, size_t number, const char *words);
