/*
 * Provides the contents that files had before the command ran. An overlay's lower layers can be
 * read afterwards. Files that were copied in, and on a container engine the image's files too, must
 * be saved beforehand.
 */
#pragma once

#include "sandbox/files/change_list.h"
#include "sandbox/files/contents.h"

struct original;

/* Must be zero-initialized. */
struct originals {
	struct original *kept; /* sorted by path */
	size_t count;
};

void originals_release(struct originals *originals);

/*
 * Saves package records, and small text files that are new or hold configuration, within a budget.
 */
int originals_save(struct originals *originals, int control_fd, const struct change_list *baseline,
		   struct vitro_error *err);
/* Returns the saved contents of `path`, or NULL. */
const struct content *originals_find(const struct originals *originals, const char *path);
/* Like contents_read(), but reads the files as they were at the `baseline`. */
int originals_read(const struct originals *originals, int control_fd,
		   const struct change_list *baseline, const struct contents_query *query,
		   struct vitro_error *err);
