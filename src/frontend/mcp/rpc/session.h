/* JSON-RPC and the methods of the protocol. Only the thread that reads comes here. */
#pragma once

#include "frontend/mcp/rpc/workers.h"
#include "frontend/mcp/tools/sandbox_table.h"

struct session {
	const struct mcp_ceiling *ceiling;
	struct outlet outlet;
	struct crew crew;
	struct roster roster;
	const struct revision *agreed; /* by a handshake, if there was one */
	const struct revision *latest; /* of any request: for answering what cannot be read */
	size_t bad_lines;	       /* both since the last message */
	size_t blank_lines;
	_Atomic bool is_ending;
};

void session_take_line(struct session *session, const char *line, size_t size);
void session_refuse_long_line(struct session *session);
