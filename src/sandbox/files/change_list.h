/*
 * The differences between a sandbox and its image, fetched from the supervisor or loaded from the
 * baseline file.
 */
#pragma once

#include "base/error.h"
#include "proto/files.h"

#define BASELINE_FILE "baseline"
#define CHANGES_MAX_COUNT 2000000U
#define CHANGES_MAX_BYTES (256U << 20) /* total size of the paths */

/* Sorted by path. A zeroed list is empty. */
struct change_list {
	struct fingerprint_key key;
	struct change *changes;
	size_t count;
};

void change_list_release(struct change_list *list);
/* Returns the change whose path equals the first `size` bytes of `path`, or NULL. */
const struct change *change_list_find(const struct change_list *list, const char *path,
				      size_t size);
/* Does the same search in any sorted array of structures whose first member is a path. */
void *find_by_path(void *items, size_t count, size_t item_size, const char *path, size_t size);

int change_list_fetch(int control_fd, const struct diff_request *request, struct change_list *list,
		      struct vitro_error *err);
/* Moves to `list` each change of `from` that `is_wanted` accepts and that `list` lacks. */
int change_list_merge(struct change_list *list, struct change_list *from,
		      bool (*is_wanted)(const char *path));

/* These store and load the list as the baseline file in a sandbox's state directory. */
int change_list_store(int state_dir, const struct change_list *list, struct vitro_error *err);
int change_list_load(int state_dir, struct change_list *list, struct vitro_error *err);
