/*
 * The directory that a probe's record goes to. One probe has it at a time. Every file is made anew
 * from a descriptor and through no link, and what comes from the sandbox goes only below output/
 * and extracted/, so a workload can neither redirect nor replace one.
 */
#pragma once

#include "base/buffer.h"

#define DIRECTORY_OUTPUT "output"
#define DIRECTORY_EXTRACTED "extracted"

struct directory {
	int dir;
	char *path; /* absolute, and without links */
};

#define DIRECTORY_INIT    \
	{                 \
		.dir = -1 \
	}

/* Makes and locks it. It is refused if a record would replace files that no probe wrote. */
int directory_open(struct directory *directory, const char *path, struct vitro_error *err);
/* Removes an earlier record, and nothing else. */
int directory_clear(const struct directory *directory, struct vitro_error *err);
void directory_release(struct directory *directory);

/* The first two return a descriptor. The last also takes DIRECTORY/NAME, and writes all or nothing.
 */
int directory_make(const struct directory *directory, const char *name, struct vitro_error *err);
int directory_create(const struct directory *directory, const char *name, struct vitro_error *err);
int directory_write(const struct directory *directory, const char *name, const struct buffer *bytes,
		    struct vitro_error *err);

struct file_name {
	char text[96];
};

/* PART/NUMBER-WORDS.txt, with only the letters and digits of `words`, which may be anything. */
struct file_name directory_name(const char *part, size_t number, const char *words);
