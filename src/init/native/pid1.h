#pragma once

#include "init/native/mount_sources.h"

/* The life of PID 1: it builds the sandbox around itself, and then supervises it. */
int interior_main(struct plan *plan, struct sources *sources, int owner);
