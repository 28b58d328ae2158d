#pragma once

#include "init/native/mount_sources.h"

/* PID 1 of a native sandbox: it sets the sandbox up from inside, and then supervises it. */
int pid1_main(struct plan *plan, struct sources *sources, int owner);
