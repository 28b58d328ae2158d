/* The result of a command, and its JSON report. */
#pragma once

#include "engine/engine.h"
#include "sandbox/accessors/result.h"
#include "sandbox/observe/connections.h"
#include "sandbox/process/capture.h"

struct vitro_result {
	const struct engine *engine;
	char *image;
	struct strlist argv; /* masked */
	struct limit limits[LIMIT_COUNT];
	uint32_t network;
	bool is_network_open; /* the pod's network isolation was not confirmed */
	struct connections connections;
	struct termination termination;
	bool is_cut_short; /* the supervisor died with the program, so its last reports were lost */
	struct event_reader *event_reader; /* NULL unless the command is observed */
	struct output outputs[3];	   /* indexed by stream; the entry for stdin stays empty */
	struct vitro_error *copy_error;
};
