/*
 * Reads a target's files for detection. Reads are bounded, and confined to the target's directory.
 */
#pragma once

#include "base/buffer.h"
#include "base/text/search.h"
#include "workflow/build/detect/target.h"

#define PROJECT_MAX_MANIFEST (16U << 20)
#define PROJECT_MAX_SOURCE (1U << 20)

struct project {
	int dir;
	const char *file; /* the one file in `dir` that is the target, or NULL */
	struct strlist ignored;
	enum target_role chosen;
};

/* Whether it is a regular file that will be in the image. */
bool project_has(const struct project *project, const char *path);
/*
 * Both leave `text` allocated, even for an empty file. The first converts and returns like
 * text_file_read(). The second reads only the start of a large file.
 */
int project_read(const struct project *project, const char *path, struct buffer *text,
		 struct vitro_error *err);
int project_read_head(const struct project *project, const char *path, struct buffer *text,
		      struct vitro_error *err);
/*
 * Lists the names in a directory that end in `suffix`, sorted and without hidden ones. A missing
 * directory counts as empty.
 */
int project_list(const struct project *project, const char *directory, const char *suffix,
		 struct strlist *names, struct vitro_error *err);

/* Returns the path that the target's file will have in the image, as a new string, or NULL. */
char *path_in_image(const struct target *target, const char *path);

/* Whether `text` starts with a "#!" line that has `word` in it. */
bool is_script_for(const char *text, const char *word);

int detect_node(const struct project *project, struct target *target, struct vitro_error *err);
int detect_python(const struct project *project, struct target *target, struct vitro_error *err);
/* `path` is a compiled program, a shared object, or a script with a "#!" line. */
int detect_binary(const struct project *project, const char *path, struct target *target,
		  struct vitro_error *err);
