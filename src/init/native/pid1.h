#pragma once

#include "init/native/mount_sources.h"

/* PID 1 of a native sandbox: it sets the sandbox up from inside, and then supervises it. */
int interior_main(struct plan *plan, struct sources *sources, int owner);
