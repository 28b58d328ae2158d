/* Finds and removes the builds that have not been used for some time. */
#pragma once

#include "engine/engine.h"

/* The builds on one engine. */
struct old_builds {
	struct strlist keys;	/* the old directories in the build cache */
	struct strlist images;	/* those of `unnamed` that no other directory is about */
	struct strlist unnamed; /* the images whose names a build made up */
};

#define AUTO_OLD_BUILDS AUTO(old_builds_release)

/* Returns whether the engine's images are in VITRO_HOME, where nobody else's can be. */
bool has_own_store(const struct engine *engine);

int old_builds_find(const struct engine *engine, uint64_t age_ms, struct old_builds *old,
		    struct vitro_error *err);
/* Returns how many cache entries it removed. In the own store, it collects all unused layers. */
int old_builds_remove(const struct engine *engine, uint64_t age_ms, struct vitro_error *err);
void old_builds_release(struct old_builds *old);
