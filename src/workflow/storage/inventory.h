/* Lists and measures what VITRO_HOME holds. */
#pragma once

#include "engine/engine.h"

enum stored_kind {
	STORED_IMAGES,
	STORED_BUILDS,
	STORED_SANDBOXES,
	STORED_SNAPSHOTS,
	STORED_PROJECTS,
	STORED_HOST_LAYERS,
	STORED_TEMPORARY,
	STORED_KIND_COUNT,
};

/* The paths are relative to `home`. The other arrays have an element for each. */
struct inventory {
	int home;
	struct strlist paths;
	enum stored_kind *kinds;
	struct tree_sizes sizes;
	size_t unused_count; /* a prune would remove this many of the first paths */
	size_t counts[STORED_KIND_COUNT];
};

#define INVENTORY_INIT     \
	{                  \
		.home = -1 \
	}
#define AUTO_INVENTORY AUTO(inventory_release)

/* What a prune is asked to remove. */
struct prune_options {
	const struct engine *engine; /* NULL for all */
	uint64_t keep_builds_ms;
};

/* Unless `is_complete`, it has only what a prune would remove, and no counts. */
int inventory_take(struct inventory *inventory, const struct prune_options *options,
		   bool is_complete, struct vitro_error *err);
void inventory_release(struct inventory *inventory);
const char *stored_kind_name(enum stored_kind kind);
