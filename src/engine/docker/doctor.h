/* The checks that `vitro doctor` runs on Docker or Podman before it tries to start a sandbox. */
#pragma once

#include "engine/engine.h"

void container_examine(const struct engine *engine, struct checkup *checkup);
