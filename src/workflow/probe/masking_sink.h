#pragma once

#include "base/secrets/mask.h"
#include "fs/transfer/record.h"

/* Passes a tree on with the secrets masked in its names, links and data, and below a new top. */
struct masking_sink {
	struct sink sink;
	struct sink *next;
	const char *top; /* relative, or "" */
	size_t files;	 /* counts all but directories */

	struct mask mask; /* of the data */
	struct mask names;
	uint64_t read_to;
	uint64_t written_to;
};

/* It borrows all of these, and its `sink` is not to be freed. */
void masking_sink_start(struct masking_sink *masking, struct sink *next,
			const struct strlist *secrets);
void masking_sink_release(struct masking_sink *masking);
