/* State and functions shared by the extractor's source files. */
#pragma once

#include "base/strlist.h"
#include "fs/pending_file.h"
#include "fs/transfer/attributes.h"
#include "fs/transfer/directory_cursor.h"
#include "fs/transfer/extractor.h"
#include "fs/transfer/inode_table.h"

struct pending_directory;

struct extractor {
	struct sink sink;
	struct extractor_options options;
	int own_top; /* opened for `options.dir`, or -1 */
	struct cursor_rules rules;
	struct cursor cursor;
	uint64_t entries;
	uint64_t bytes;
	struct inode_table linkable; /* on the host: the files that a hard link may point to */

	struct pending_directory *directories;
	size_t directory_count;
	size_t directory_bytes;

	struct strlist created; /* the paths that `options.undoes_failure` removes */
	size_t created_bytes;

	/* The entry that is being extracted. */
	struct buffer path; /* relative to `options.dir` */
	int dir;	    /* borrowed from the cursor */
	const char *name;
	struct attributes attributes;

	/*
	 * Nobody else sees a layer during extraction, so there a file is created under its final
	 * name.
	 */
	struct pending_file file;
	uint64_t file_end;
};

static inline bool extractor_is_exact(const struct extractor *extractor)
{
	return extractor->options.policy >= EXTRACT_LAYER;
}

/* extractor.c */

/* Opens the parent of `path` and sets `name` to the last component, which is "." for the top. */
int extractor_seek_parent(struct cursor *cursor, const char *path, bool make, const char **name);
/* Reports errno for the entry. */
int extractor_fail(const struct extractor *extractor, struct vitro_error *err);
/* Fails if the entry's name is taken by a directory or a device, which may not be replaced. */
int extractor_check_replaceable(const struct extractor *extractor);

/* extractor_file.c */

int extractor_begin_file(struct extractor *extractor, const struct record *record,
			 struct vitro_error *err);
int extractor_write(struct sink *sink, uint64_t offset, const void *bytes, size_t size,
		    struct vitro_error *err);
ssize_t extractor_move(struct sink *sink, const struct extent *extent, struct vitro_error *err);
int extractor_end_file(struct sink *sink, uint64_t size, struct vitro_error *err);
/* Makes the entry a copy of the file `name` in `dir`. */
int extractor_copy_file(struct extractor *extractor, int dir, const char *name,
			struct vitro_error *err);
/* Removes an incomplete file. */
void extractor_drop_file(struct extractor *extractor);

/* extractor_directory.c */

int extractor_add_directory(struct extractor *extractor, const struct record *record,
			    struct vitro_error *err);
int extractor_add_opaque(struct extractor *extractor);
int extractor_add_whiteout(const struct extractor *extractor);
/* Gives the directories their modes and times, now that nothing more is written to them. */
int extractor_finish_directories(struct sink *sink, struct vitro_error *err);
void extractor_drop_directories(struct extractor *extractor);

/* extractor_undo.c */

/* Remembers the entry if it does not exist yet. Call it before the entry is extracted. */
int extractor_note_entry(struct extractor *extractor, struct vitro_error *err);
/* Removes the remembered entries. A directory stays if something else was put in it. */
void extractor_undo(struct extractor *extractor);
