#pragma once

#include <time.h>

#include "protocol/launch.h"

/*
 * Goes through what has changed in the writable mounts: a file that a subuid owns becomes the
 * caller's, and a setuid program stops being one. The filter lets nobody set that bit, but the
 * kernel leaves it on a program that is rewritten through mmap().
 */
void reclaim_shared_folders(const struct plan *plan, struct timespec since);
