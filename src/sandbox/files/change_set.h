/* How a sandbox's files differ between two moments. */
#pragma once

#include <jansson.h>

#include "sandbox/files/change_list.h"

struct file_change {
	const char *path; /* absolute, with no secret masked, and perhaps not UTF-8 */
	enum change_kind kind;
	/* For the caller's use. */
	bool is_notable;
	bool is_packaged;
	struct file_state before;
	struct file_state after;
};

/* A zeroed set is empty. The items are sorted by path, and borrow their paths from the lists. */
struct change_set {
	/* Set before the mark, it spares a container engine the walk of a read-only root. */
	bool skips_read_only;
	bool lists_any_depth; /* as in struct diff_request */
	struct change_list before;
	struct change_list now;
	struct file_change *items;
	size_t count;
};

#define AUTO_CHANGE_SET AUTO(change_set_release)

void change_set_release(struct change_set *set);

/* Makes `before` the sandbox's files as they are now. change_list_load() gives the baseline. */
int change_set_mark(struct change_set *set, int door, struct vitro_error *err);
/* Fills the items with what differs from `before`. */
int change_set_compare(struct change_set *set, int door, struct vitro_error *err);
/*
 * For a series: fills the items with what differs from the last step, or from the mark. One walk
 * serves as the end of this step and the start of the next.
 */
int change_set_step(struct change_set *set, int door, struct vitro_error *err);

/* The item whose path is the first `size` bytes of `path`, or NULL. */
struct file_change *change_set_find(const struct change_set *set, const char *path, size_t size);

/* "file", "directory", "symlink" or "other". */
const char *file_type_name(uint32_t mode);
/* {path, change, type}, as `vitro diff` has it, or NULL. `secrets` may be NULL. */
json_t *file_change_json(const struct file_change *change, const struct strlist *secrets);
/* An array of those for the first `most` items, or NULL. */
json_t *change_set_json(const struct change_set *set, size_t most, const struct strlist *secrets);
