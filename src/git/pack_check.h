/* Bounds what libgit2 would allocate for a pack, since it believes any size that a pack declares.
 */
#pragma once

#include <stdint.h>

#include "base/error.h"

#define MAX_OBJECT_SIZE (512U << 20)
#define MAX_OBJECT_COUNT 20000000U

/* Fails if the pack is malformed, or if an object or all of them together are too large. */
int pack_check(const unsigned char *pack, size_t size, struct vitro_error *err);
