/*
 * FRAME_STAGE is sent before any program has run. It creates a directory for logs, and places an
 * input that the program cannot change. The one pipe carries the input's bytes to the supervisor.
 */
#pragma once

#include "base/wire.h"

/* Names in the stage's own directory. */
#define STAGE_LOGS "logs"
#define STAGE_HOOKS "hooks"
#define STAGE_INPUTS "input"
#define STAGE_INPUT STAGE_INPUTS "/poc"

struct stage_request {
	char *directory; /* to be created; its parent exists */
	bool has_input;
	uint64_t size;
	char *path;	      /* the input's path, or NULL for STAGE_INPUT in `directory` */
	bool may_move;	      /* fall back to STAGE_INPUT if `path` cannot be written */
	struct strlist tools; /* names to look for on PATH, the best first */
	char *tool_variable;  /* if the sandbox sets this variable, skip the search */
	struct strlist hooks; /* the name and then the text of each file to put in STAGE_HOOKS */
	struct strlist variables; /* names of variables whose values the answer gives */
};

/* How the input is protected from changes, from weakest to strongest. */
enum guard {
	GUARD_MODE,  /* mode 0444 in a 0555 directory, but the program's user owns both */
	GUARD_OWNER, /* another user owns it; the program must be started with `obeys_modes` */
	GUARD_MOUNT,
};

struct staged {
	uint32_t guard;
	bool is_in_directory;
	char tool[256];		  /* the path of the tool that was found, or "" */
	struct strlist variables; /* NAME=VALUE for those that the sandbox sets */
};

wire_codec stage_request_codec;
wire_codec staged_codec;
