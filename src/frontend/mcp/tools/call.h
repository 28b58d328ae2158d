/* One use of a tool, from its request to its answer. */
#pragma once

#include "frontend/mcp/mcp.h"
#include "frontend/mcp/rpc/reply.h"

struct roster;
struct tool;

enum call_state { CALL_OPEN, CALL_ANSWERED, CALL_CANCELLED };

struct call {
	const struct tool *tool;
	json_t *arguments; /* they fit the tool's parameters */
	struct reply reply;
	const struct mcp_ceiling *ceiling;
	struct roster *roster;

	struct vitro_cancel *cancel; /* made when its turn comes */
	_Atomic enum call_state state;
	size_t weight; /* the size of its request */
	struct call *next;
	struct call *next_guest; /* of the same sandbox */
};

/* NULL if it was left out. */
const char *call_text(const struct call *call, const char *name);

/*
 * Takes over `content`, an array, and `structured`, which may be NULL. Returns false, and sends
 * nothing, if the client has cancelled the call.
 */
bool call_answer(struct call *call, json_t *content, json_t *structured, bool is_error);
/* Tells the model, which may be able to put it right. */
void call_fail(struct call *call, const struct vitro_error *err);

/* An array of one block. It takes over `text`. */
json_t *text_content(json_t *text);
/* Parses one of the library's reports, and frees it. */
json_t *take_report(char *json);
