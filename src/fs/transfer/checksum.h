/*
 * Tells whether two readings of a file gave the same bytes. It guards against accidents only, and
 * is as fast as memory. It does not depend on how the bytes are cut, and a hole counts as zeros.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Starts zeroed. */
struct checksum {
	__uint128_t sum;
};

void checksum_add(struct checksum *checksum, uint64_t offset, const void *bytes, size_t size);

static inline bool checksum_equal(const struct checksum *a, const struct checksum *b)
{
	return a->sum == b->sum;
}
