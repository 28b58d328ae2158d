/*
 * A Model Context Protocol server on stdin and stdout.
 *
 *	stdin -> lines -> protocol -> crew -> tools -> libvitro
 *	                     |                  |
 *	stdout <--------- outlet <--------------+
 *
 * The thread that reads never waits for a sandbox, so it can always take a cancellation.
 */
#pragma once

#include <vitro.h>

/* What the operator allows. A tool's arguments choose a program, and can shorten its time. */
struct mcp_ceiling {
	struct vitro_spec *spec;	     /* the server ties it, and follows its pulls */
	const struct vitro_command *command; /* with no argv */
	uint64_t timeout_ms;		     /* 0 is none */
	uint64_t max_output;
	struct vitro_pool *pool; /* of fresh sandboxes; the server sets it */
};

/* Serves until the input ends, and returns 0, or until a signal comes, and returns its number. */
int mcp_serve(struct mcp_ceiling *ceiling, struct vitro_error *err);
