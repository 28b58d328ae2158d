/* Files with no name in VITRO_HOME, for data that cannot be passed on yet. */
#pragma once

#include <stdint.h>

#include "base/cleanup.h"
#include "base/error.h"

/* Returns a descriptor, and in `room` how much may be written: half of the free space. */
int spool_file_open(uint64_t *room, struct vitro_error *err);

/*
 * Writes to a pipe or a socket without waiting much for its reader. Once that has fallen behind,
 * the rest goes to a file until spool_flush(). Only if there is no room for it does a write block.
 */
struct spool {
	int out; /* borrowed */
	int file;
	uint64_t size; /* of what is in the file */
	uint64_t room;
	uint64_t began;
	uint64_t waited;
	bool is_direct; /* every write blocks */
};

#define AUTO_SPOOL AUTO(spool_release)

struct spool spool_for(int out);
/* `spool` is a struct spool. */
int spool_write(void *spool, const void *bytes, size_t size);
int spool_flush(struct spool *spool);
void spool_release(struct spool *spool);
