/*
 * A checksum that tells whether two reads of a file returned the same bytes. It detects only
 * accidental changes, and runs at memory speed. It does not depend on how the bytes are split into
 * chunks, and a hole counts as zeros.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Initialise it to zero. */
struct checksum {
	__uint128_t sum;
};

void checksum_add(struct checksum *checksum, uint64_t offset, const void *bytes, size_t size);

static inline bool checksum_equal(const struct checksum *a, const struct checksum *b)
{
	return a->sum == b->sum;
}
