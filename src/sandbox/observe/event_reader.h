/* Reads a supervisor's events: validates and masks them, tracks PATH searches, and records gaps. */
#pragma once

#include "base/frame.h"
#include "proto/messages.h"
#include "sandbox/observe/event_list.h"
#include "sandbox/process/capture.h"

/* A failed exec, held until it is known whether a later PATH directory has the program. */
struct search {
	struct actor by;
	char *name; /* NULL for a free entry */
};

struct witness {
	struct sightings sightings;
	enum observe what;
	struct mask mask;
	struct search searches[256];
	unsigned next_search;
};

/* `secrets` is borrowed until event_reader_finish(). Returns NULL if memory ran out. */
struct witness *witness_new(enum observe what, const struct strlist *secrets);
/* These two fail only if memory runs out, or with EPROTO. */
int witness_hear(struct witness *witness, const struct frame *frame);
/* `outputs` is indexed by stream. The reader may be NULL. */
int witness_conclude(struct witness *witness, const struct ending *ending,
		     const struct output outputs[3]);
void witness_free(struct witness *witness);
