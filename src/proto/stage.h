/*
 * FRAME_STAGE, before any program has run: makes a directory for logs, and places an input that the
 * program cannot change. The one pipe carries the input's bytes to the supervisor.
 */
#pragma once

#include "base/wire.h"

/* Names in the stage's own directory. */
#define STAGE_LOGS "logs"
#define STAGE_INPUTS "input"
#define STAGE_INPUT STAGE_INPUTS "/poc"

struct stage_request {
	char *directory; /* to make; its parent exists */
	bool has_input;
	uint64_t size;
	char *path;	      /* of the input, or NULL for STAGE_INPUT in the directory */
	bool may_move;	      /* there, if the place of `path` cannot be written to */
	struct strlist tools; /* names to look for on PATH, the best first */
	char *tool_variable;  /* if the sandbox has this one, none is looked for */
};

/* What keeps the input as it is, the weakest first. */
enum guard {
	GUARD_MODE,  /* 0444, in a directory of 0555; but both are the program's own */
	GUARD_OWNER, /* it is another user's, and the program must be started with `obeys_modes` */
	GUARD_MOUNT,
};

struct staged {
	uint32_t guard;
	bool is_in_directory;
	char tool[256]; /* the path of the one that was found, or "" */
};

wire_codec stage_request_codec;
wire_codec staged_codec;
