/*
 * The folder that a probe's record goes to. One probe has it at a time. Every file is made anew
 * from a descriptor and through no link, and what comes from the sandbox goes only below output/
 * and extracted/, so a workload can neither redirect nor replace one.
 */
#pragma once

#include "base/buffer.h"

#define FOLDER_OUTPUT "output"
#define FOLDER_EXTRACTED "extracted"

struct folder {
	int dir;
	char *path; /* absolute, and without links */
};

#define FOLDER_INIT       \
	{                 \
		.dir = -1 \
	}

/* Makes and locks it. It is refused if a record would replace files that no probe wrote. */
int folder_open(struct folder *folder, const char *path, struct vitro_error *err);
/* Removes an earlier record, and nothing else. */
int folder_clear(const struct folder *folder, struct vitro_error *err);
void folder_release(struct folder *folder);

/* The first two return a descriptor. The last also takes FOLDER/NAME, and writes all or nothing. */
int folder_make(const struct folder *folder, const char *name, struct vitro_error *err);
int folder_create(const struct folder *folder, const char *name, struct vitro_error *err);
int folder_write(const struct folder *folder, const char *name, const struct buffer *bytes,
		 struct vitro_error *err);

struct file_name {
	char text[96];
};

/* PART/NUMBER-WORDS.txt, with only the letters and digits of `words`, which may be anything. */
struct file_name folder_name(const char *part, size_t number, const char *words);
