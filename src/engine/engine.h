/*
 * An engine finds an image, and plans a sandbox for a keeper to make. From then on the supervisor
 * inside does everything, so that the same code gives the same results on each.
 */
#pragma once

#include <sys/types.h>

#include "engine/blueprint.h"
#include "engine/checkup.h"
#include "image/image.h"
#include "protocol/launch.h"

/* How a missing image is to be fetched. */
struct fetching {
	enum pull_policy policy;
	vitro_progress *progress;
	void *context;
};

struct engine {
	const char *name;
	const char *role; /* of its keeper */
	bool is_isolated; /* only those that are can be chosen automatically */
	const char *network_enforcer;

	/* Describes the blueprint's image. It stays the same for the sandbox whose folder is `dir`.
	 */
	int (*find_image)(const struct blueprint *blueprint, const struct fetching *fetching,
			  int dir, struct image *image, struct vitro_error *err);
	/* Fills in the engine's part of the plan. The keeper is waiting for it. */
	int (*plan)(const struct blueprint *blueprint, const struct image *image, int dir,
		    pid_t keeper, struct plan *plan, struct vitro_error *err);
	/* Checks what a start needs, short of starting. */
	void (*examine)(struct checkup *checkup);
};

/* In the order of preference. NULL after the last. */
const struct engine *engine_at(size_t index);
/* NULL stands for VITRO_ENGINE. Gives NULL for "auto". */
int engine_find(const char *name, const struct engine **engine, struct vitro_error *err);
