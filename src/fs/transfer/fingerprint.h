/*
 * Computes 64-bit content fingerprints with SipHash-1-3, so a workload that does not know the key
 * cannot edit a file and keep its fingerprint. It is implemented here because the supervisor links
 * only libc.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct fingerprint_key {
	uint64_t words[2];
};

/* `seed` is hashed first, as eight bytes. */
uint64_t fingerprint_bytes(const struct fingerprint_key *key, uint64_t seed, const void *bytes,
			   size_t size);
/* Hashes the first `size` bytes of a file. Holes are skipped, and hash the same as zeros. */
int fingerprint_file(const struct fingerprint_key *key, int fd, uint64_t size, uint64_t *result);
