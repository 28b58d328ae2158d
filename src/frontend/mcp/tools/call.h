/* One tool call, from its request to its reply. */
#pragma once

#include "frontend/mcp/mcp.h"
#include "frontend/mcp/rpc/reply.h"

struct sandbox_table;
struct tool;

enum call_state { CALL_OPEN, CALL_ANSWERED, CALL_CANCELLED };

struct tool_call {
	const struct tool *tool;
	json_t *arguments; /* already validated against the tool's parameters */
	struct reply reply;
	const struct mcp_config *config;
	struct sandbox_table *sandboxes;

	struct vitro_cancel *cancel; /* created when a worker starts the call */
	_Atomic enum call_state state;
	size_t memory_size; /* estimated memory used by the request */
	struct tool_call *next;
	struct tool_call *next_user; /* the next call that is using the same sandbox */
};

/* Returns a string argument, or NULL if it was omitted. */
const char *call_text(const struct tool_call *call, const char *name);

/*
 * Takes ownership of `content`, an array, and `structured`, which may be NULL. Returns false, and
 * sends nothing, if the client has cancelled the call.
 */
bool call_answer(struct tool_call *call, json_t *content, json_t *structured, bool is_error);
/* Reports the error as a tool result, so that the model can correct its call. */
void call_fail(struct tool_call *call, const struct vitro_error *err);

/* Returns a content array with one text block. Takes ownership of `text`. */
json_t *text_content(json_t *text);
/* Parses one of the library's reports, and frees it. */
json_t *parse_and_free_report(char *json);
