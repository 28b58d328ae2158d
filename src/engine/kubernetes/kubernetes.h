/* The kubernetes engine, which runs sandboxes as pods through the user's kubectl. */
#pragma once

#include "engine/engine.h"

extern const struct engine kubernetes_engine;

/* Creates the session of a spec, without contacting the cluster. Returns NULL if memory ran out. */
struct liaison *liaison_new(void);
/* Call this when the spec's context or namespace changes. */
void liaison_reset(struct liaison *liaison);
void liaison_free(struct liaison *liaison);
