/* The checks that `vitro doctor` runs on Docker or Podman before it tries to start a sandbox. */
#pragma once

#include "engine/engine.h"

void container_check_host(const struct engine *engine, struct doctor_report *report);
