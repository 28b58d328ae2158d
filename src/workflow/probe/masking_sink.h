/* Masks secrets in the files that are copied out of a sandbox. */
#pragma once

#include "base/secrets/mask.h"
#include "fs/transfer/record.h"

/*
 * A sink that masks secrets in a tree's names, link targets and data, and forwards it under a new
 * top directory.
 */
struct masking_sink {
	struct sink sink;
	struct sink *next;
	const char *top; /* relative, or "" */
	size_t files;	 /* counts everything except directories */

	struct mask mask; /* of the data */
	struct mask names;
	uint64_t read_to;
	uint64_t written_to;
};

/* The arguments are borrowed, and the embedded `sink` must not be freed. */
void masking_sink_start(struct masking_sink *masking, struct sink *next,
			const struct strlist *secrets);
void masking_sink_release(struct masking_sink *masking);
