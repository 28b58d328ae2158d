/*
 * A command's three streams. The program never holds the caller's pipes, but pipes of its own or a
 * terminal. So the caller's can end with the command, while what it left in the background goes on
 * writing and gets no SIGPIPE.
 */
#pragma once

#include "base/relay.h"
#include "init/supervisor/exec/error_hints.h"
#include "proto/messages.h"

struct stream {
	int outer; /* to the caller */
	int inner; /* to the program */
	struct relay relay;
};

struct streams {
	struct stream of[3];
	int terminal; /* the program's side, held so that it does not hang up before the end */
	bool is_cut;
	struct seen_errors seen_errors;
};

/*
 * Takes ownership of `outer`, also on failure. The caller closes `ends`, which are for the program.
 */
int streams_open(struct streams *streams, int outer[3], const struct spawn *spawn, int ends[3]);
void streams_watch(const struct streams *streams, struct loop *loop);
void streams_step(struct streams *streams, const struct loop *loop);
void streams_resize(const struct streams *streams, uint32_t window);
/* The caller gets what was written until now. The rest is discarded. */
void streams_cut(struct streams *streams, struct termination *termination);
bool streams_are_delivered(const struct streams *streams);
bool streams_are_closed(const struct streams *streams);
void streams_close(struct streams *streams);
