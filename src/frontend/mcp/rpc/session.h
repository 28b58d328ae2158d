/* Dispatches JSON-RPC messages to the protocol's methods. Only the reader thread calls this. */
#pragma once

#include "frontend/mcp/rpc/workers.h"
#include "frontend/mcp/tools/sandbox_table.h"

struct session {
	const struct mcp_config *config;
	struct rpc_writer writer;
	struct rpc_workers workers;
	struct sandbox_table sandboxes;
	const struct revision *agreed; /* by a handshake, if there was one */
	const struct revision
		*latest;  /* last used by any request; for replies to unparsable input */
	size_t bad_lines; /* both count from the last valid message */
	size_t blank_lines;
	_Atomic bool is_ending;
};

void session_handle_line(struct session *session, const char *line, size_t size);
void session_refuse_long_line(struct session *session);
