/* The 64-bit FNV-1a hash. It detects accidental changes, but not deliberate ones. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define DIGEST_START UINT64_C(0xcbf29ce484222325)

/* Start from DIGEST_START, and pass what one call returns to the next. */
static inline uint64_t digest_add(uint64_t digest, const void *bytes, size_t size)
{
	for (size_t i = 0; i < size; i++)
		digest = (digest ^ ((const unsigned char *)bytes)[i]) * UINT64_C(0x100000001b3);
	return digest;
}
