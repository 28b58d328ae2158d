/* Asks a sandbox's supervisor whether it is paused, and when it expires. */
#pragma once

#include "sandbox/store/handle.h"

/* All is zero if the sandbox does not answer. */
struct run_state sandbox_run_state(const struct vitro_sandbox *sandbox);
bool sandbox_is_paused(const struct vitro_sandbox *sandbox);
