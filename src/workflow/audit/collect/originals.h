/*
 * What files held before the command ran. An overlay's lower layers can be asked afterwards. What
 * was copied in, and on a container engine the image too, has to be read beforehand.
 */
#pragma once

#include "sandbox/files/change_list.h"
#include "sandbox/files/contents.h"

struct original;

/* Zeroed at first. */
struct originals {
	struct original *kept; /* sorted by path */
	size_t count;
};

void originals_release(struct originals *originals);

/* Keeps package records, and small text files that are new or are settings, within a budget. */
int originals_keep(struct originals *originals, int door, const struct change_list *baseline,
		   struct vitro_error *err);
/* What was kept of `path`, or NULL. */
const struct content *originals_find(const struct originals *originals, const char *path);
/* As contents_read(), of the files as they were at the `baseline`. */
int originals_read(const struct originals *originals, int door, const struct change_list *baseline,
		   const struct reading *reading, struct vitro_error *err);
