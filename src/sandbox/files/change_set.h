/* The differences in a sandbox's files between two moments. */
#pragma once

#include <jansson.h>

#include "sandbox/files/change_list.h"

struct file_change {
	const char *path; /* absolute; secrets are not masked; may not be UTF-8 */
	enum change_kind kind;
	/* For the caller's use. */
	bool is_notable;
	bool is_packaged;
	bool replaces_other_package;
	const json_t *package;
	struct file_state before;
	struct file_state after;
};

/* A zeroed set is empty. The items are sorted by path, and borrow their paths from the lists. */
struct change_set {
	/* If set before change_set_mark(), a container engine need not walk a read-only root. */
	bool skips_read_only;
	bool lists_any_depth; /* as in struct diff_request */
	struct change_list before;
	struct change_list now;
	struct file_change *items;
	size_t count;
};

#define AUTO_CHANGE_SET AUTO(change_set_release)

void change_set_release(struct change_set *set);

/*
 * Sets `before` to the current state of the files. To compare with the baseline instead, use
 * change_list_load().
 */
int change_set_mark(struct change_set *set, int control_fd, struct vitro_error *err);
/* Fills the items with what differs from `before`. */
int change_set_compare(struct change_set *set, int control_fd, struct vitro_error *err);
/*
 * Fills the items with the changes since the previous step, or since the mark. One walk of the
 * files serves as both the end of this step and the start of the next.
 */
int change_set_step(struct change_set *set, int control_fd, struct vitro_error *err);

/* Returns the item whose path equals the first `size` bytes of `path`, or NULL. */
struct file_change *change_set_find(const struct change_set *set, const char *path, size_t size);

/* Returns "file", "directory", "symlink" or "other". */
const char *file_type_name(uint32_t mode);
/* Returns {path, change, type} as `vitro diff` prints it, or NULL. `secrets` may be NULL. */
json_t *file_change_json(const struct file_change *change, const struct strlist *secrets);
/* Returns an array of such objects for the first `most` items, or NULL. */
json_t *change_set_json(const struct change_set *set, size_t most, const struct strlist *secrets);
