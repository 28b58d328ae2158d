/*
 * Remembers the namespaces in which this VITRO_HOME has created pods, so that pods whose keepers
 * died can be found.
 */
#pragma once

#include "engine/docker/cache.h"
#include "engine/engine.h"
#include "engine/kubernetes/kubectl.h"

int namespace_remember(const struct engine_cache *cache, const struct kubectl *kubectl,
		       struct vitro_error *err);
/* Records the namespace of one sandbox in that sandbox's directory. */
int namespace_remember_for_sandbox(int dir, const struct kubectl *kubectl, struct vitro_error *err);

/* engine.h describes these two. */
int kubernetes_discard(const struct engine *engine, const struct scratch *state,
		       struct vitro_error *err);
int kubernetes_prune(const struct engine *engine, bool is_named, struct vitro_error *err);
