#include "fs/transfer/fingerprint.h"

#include <endian.h>
#include <stdbool.h>
#include <string.h>

#include "base/cleanup.h"

#define BLOCK 65536

struct sip {
	uint64_t v0, v1, v2, v3;
};

static inline uint64_t rotate(uint64_t word, int bits)
{
	return word << bits | word >> (64 - bits);
}

static inline void sip_round(struct sip *s)
{
	s->v0 += s->v1;
	s->v2 += s->v3;
	s->v1 = rotate(s->v1, 13) ^ s->v0;
	s->v3 = rotate(s->v3, 16) ^ s->v2;
	s->v0 = rotate(s->v0, 32) + s->v3;
	s->v2 += s->v1;
	s->v1 = rotate(s->v1, 17) ^ s->v2;
	s->v3 = rotate(s->v3, 21) ^ s->v0;
	s->v2 = rotate(s->v2, 32);
}

static inline void absorb(struct sip *s, uint64_t word)
{
	s->v3 ^= word;
	sip_round(s);
	s->v0 ^= word;
}

uint64_t fingerprint_bytes(const struct fingerprint_key *key, uint64_t seed, const void *bytes,
			   size_t size)
{
	struct sip s = {
		key->words[0] ^ UINT64_C(0x736f6d6570736575),
		key->words[1] ^ UINT64_C(0x646f72616e646f6d),
		key->words[0] ^ UINT64_C(0x6c7967656e657261),
		key->words[1] ^ UINT64_C(0x7465646279746573),
	};
	const char *next = bytes;
	uint64_t word;

	absorb(&s, seed);
	for (size_t n = size / sizeof(word); n > 0; n--, next += sizeof(word)) {
		memcpy(&word, next, sizeof(word));
		absorb(&s, le64toh(word));
	}
	word = 0;
	memcpy(&word, next, size % sizeof(word));
	absorb(&s, le64toh(word) | (uint64_t)(size + sizeof(seed)) << 56);
	s.v2 ^= 0xff;
	for (int i = 0; i < 3; i++)
		sip_round(&s);
	return s.v0 ^ s.v1 ^ s.v2 ^ s.v3;
}

static bool is_zero(const char *bytes, size_t size)
{
	return bytes[0] == 0 && memcmp(bytes, bytes + 1, size - 1) == 0;
}

/* Returns the start of the first block at or after `offset` that may hold data. */
static uint64_t skip_hole(int fd, uint64_t offset, uint64_t size)
{
	off_t data = lseek(fd, (off_t)offset, SEEK_DATA);

	if (data < 0)
		return errno == ENXIO ? size : offset;
	return (uint64_t)data / BLOCK * BLOCK;
}

/* The fingerprint is the sum of the hashes of all non-zero blocks, each seeded with its offset. */
int fingerprint_file(const struct fingerprint_key *key, int fd, uint64_t size, uint64_t *result)
{
	char block[BLOCK];

	*result = 0;
	for (uint64_t offset = 0; offset < size;) {
		size_t wanted = size - offset < BLOCK ? size - offset : BLOCK;
		ssize_t got = TEMP_FAILURE_RETRY(pread(fd, block, wanted, (off_t)offset));

		if (got <= 0)
			return (int)got;
		if (is_zero(block, (size_t)got)) {
			offset = skip_hole(fd, offset + BLOCK, size);
		} else {
			*result += fingerprint_bytes(key, offset, block, (size_t)got);
			offset += BLOCK;
		}
	}
	return 0;
}
