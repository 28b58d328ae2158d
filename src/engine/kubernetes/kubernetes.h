/* Sandboxes as pods, through the user's own kubectl. */
#pragma once

#include "engine/engine.h"

extern const struct engine kubernetes_engine;

/* For a spec. A new one has asked the cluster nothing, and is NULL if memory ran out. */
struct liaison *liaison_new(void);
/* For when the spec comes to name another place. */
void liaison_reset(struct liaison *liaison);
void liaison_free(struct liaison *liaison);
