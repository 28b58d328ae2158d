/* Buffers data that cannot be delivered yet in unnamed files under VITRO_HOME. */
#pragma once

#include <stdint.h>

#include "base/cleanup.h"
#include "base/error.h"

/* Returns a descriptor, and sets `room` to how much may be written: half of the free space. */
int spool_file_open(uint64_t *room, struct vitro_error *err);

/*
 * Writes to a pipe or a socket without waiting long for its reader. Once the reader falls behind,
 * the rest goes to a file until spool_flush(). A write blocks only if that file is out of space.
 */
struct spool {
	int out; /* borrowed */
	int file;
	uint64_t size; /* bytes in the file */
	uint64_t room;
	uint64_t began;
	uint64_t waited;
	bool is_direct; /* every write blocks */
};

#define AUTO_SPOOL AUTO(spool_release)

struct spool spool_for(int out);
/* `context` is a struct spool. */
int spool_write(void *context, const void *bytes, size_t size);
int spool_flush(struct spool *spool);
void spool_release(struct spool *spool);
