/* Where this VITRO_HOME has made pods, so that they can be found when their keepers have died. */
#pragma once

#include "engine/docker/cache.h"
#include "engine/engine.h"
#include "engine/kubernetes/kubectl.h"

int places_note(const struct notes *notes, const struct kubectl *kubectl, struct vitro_error *err);
/* The same for one sandbox, in its own directory. */
int places_note_sandbox(int dir, const struct kubectl *kubectl, struct vitro_error *err);

/* engine.h describes these two. */
int places_discard(const struct engine *engine, const struct scratch *site,
		   struct vitro_error *err);
int places_prune(const struct engine *engine, bool is_named, struct vitro_error *err);
