/* What `vitro doctor` checks about Docker or Podman before it tries a start. */
#pragma once

#include "engine/engine.h"

void container_examine(const struct engine *engine, struct checkup *checkup);
