/* Hears a supervisor's events: checks and masks them, follows searches of PATH, and notes gaps. */
#pragma once

#include "base/frame.h"
#include "proto/messages.h"
#include "sandbox/observe/event_list.h"
#include "sandbox/process/capture.h"

/* An exec that failed, until it is known whether a later directory of PATH had the program. */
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

/* `secrets` are borrowed until it has concluded. NULL: no memory. */
struct witness *witness_new(enum observe what, const struct strlist *secrets);
/* Both fail only for want of memory, or with EPROTO. */
int witness_hear(struct witness *witness, const struct frame *frame);
/* `outputs` is by stream. `witness` may be NULL. */
int witness_conclude(struct witness *witness, const struct ending *ending,
		     const struct output outputs[3]);
void witness_free(struct witness *witness);
