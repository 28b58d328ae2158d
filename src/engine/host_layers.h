/* Frees the prepared layers of the image "host", which host_tree/cache.h describes. */
#pragma once

#include "base/error.h"
#include "base/strlist.h"

#define HOST_PART "host"

/*
 * Leaves every layer that no sandbox uses to the next sweep. With `keeps_current`, one that the
 * next start would use stays.
 */
int host_tree_prune(bool keeps_current, struct vitro_error *err);
/* Adds the paths in VITRO_HOME of those that it would then remove, but for the sandboxes `gone`. */
int host_tree_list_unused(const struct strlist *gone, struct strlist *paths,
			  struct vitro_error *err);
