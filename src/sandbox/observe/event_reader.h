/* Reads a supervisor's events: validates and masks them, tracks PATH searches, and records gaps. */
#pragma once

#include "base/frame.h"
#include "proto/messages.h"
#include "sandbox/observe/event_list.h"
#include "sandbox/process/capture.h"

/* A failed exec, held until it is known whether a later PATH directory has the program. */
struct path_search {
	struct actor by;
	char *name; /* NULL for a free entry */
};

struct event_reader {
	struct event_list events;
	enum observe what;
	struct mask mask;
	struct path_search searches[256];
	unsigned next_search;
};

/* `secrets` is borrowed until event_reader_finish(). Returns NULL if memory ran out. */
struct event_reader *event_reader_new(enum observe what, const struct strlist *secrets);
/* These two fail only if memory runs out, or with EPROTO. */
int event_reader_feed(struct event_reader *reader, const struct frame *frame);
/* `outputs` is indexed by stream. The reader may be NULL. */
int event_reader_finish(struct event_reader *reader, const struct termination *termination,
			const struct output outputs[3]);
void event_reader_free(struct event_reader *reader);
