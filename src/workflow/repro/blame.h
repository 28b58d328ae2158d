/*
 * Sends a list of inputs to a server, and finds out which of them killed it.
 *
 * A server can die long after it has answered, so the time of a death does not name its cause, and
 * watching after every input would be slow. The inputs are sent one after another, and the server
 * is watched after the last. If it ends, those that it had been sent are replayed on new servers.
 */
#pragma once

#include "workflow/repro/series.h"

#define MAX_SENT_INPUTS 256

struct sent_input {
	struct buffer bytes;
	struct series series;
};

/* Fills in the series. Returns how many inputs were sent: fewer than `count` if that is slow. */
int blame_inputs(struct repro_target *target, struct sent_input *inputs, size_t count,
		 struct vitro_error *err);
