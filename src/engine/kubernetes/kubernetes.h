/* The kubernetes engine, which runs sandboxes as pods through the user's kubectl. */
#pragma once

#include "engine/engine.h"

extern const struct engine kubernetes_engine;

/* Creates the session of a spec, without contacting the cluster. Returns NULL if memory ran out. */
struct cluster_session *cluster_session_new(void);
/* Call this when the spec's context or namespace changes. */
void cluster_session_reset(struct cluster_session *session);
void cluster_session_free(struct cluster_session *session);
