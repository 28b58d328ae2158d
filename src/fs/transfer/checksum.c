#include "fs/transfer/checksum.h"

#include <string.h>

#define WORD sizeof(uint64_t)

/* Each word of the file is multiplied by a number of its own, which is never 0. */
static __uint128_t weigh(uint64_t index, uint64_t word)
{
	const uint64_t spread = (index + 1) * UINT64_C(0x9e3779b97f4a7c15);

	return (__uint128_t)word * ((spread ^ spread >> 29) | 1);
}

static __uint128_t weigh_part(uint64_t offset, const char *bytes, size_t size)
{
	uint64_t word = 0;

	memcpy((char *)&word + offset % WORD, bytes, size);
	return weigh(offset / WORD, word);
}

void checksum_add(struct checksum *checksum, uint64_t offset, const void *bytes, size_t size)
{
	const size_t to_boundary = -offset % WORD;
	size_t done = to_boundary < size ? to_boundary : size;
	__uint128_t sum = weigh_part(offset, bytes, done);

	for (uint64_t word; size - done >= WORD; done += WORD) {
		memcpy(&word, (const char *)bytes + done, WORD);
		sum += weigh((offset + done) / WORD, word);
	}
	checksum->sum += sum + weigh_part(offset + done, (const char *)bytes + done, size - done);
}
