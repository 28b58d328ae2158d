/*
 * A Model Context Protocol server on stdin and stdout.
 *
 *	stdin -> lines -> session -> workers -> tools -> libvitro
 *	                      |                   |
 *	stdout <---------- writer <---------------+
 *
 * The reader thread never waits for a sandbox, so it can always handle a cancellation.
 */
#pragma once

#include <vitro.h>

/* The operator's settings. A tool call can only choose the program and shorten its timeout. */
struct mcp_config {
	struct vitro_spec *spec; /* the server marks it as tied and sets its progress callback */
	const struct vitro_command *command; /* with no argv */
	uint64_t timeout_ms;		     /* 0 for no limit */
	uint64_t max_output;
	struct vitro_pool *pool; /* of fresh sandboxes; the server sets it */
};

/* Serves until the input ends, and returns 0, or until a signal comes, and returns its number. */
int mcp_serve(struct mcp_config *config, struct vitro_error *err);
