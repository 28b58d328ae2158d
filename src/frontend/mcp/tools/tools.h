/*
 * The tools. data/mcp/tools.json describes them, both for tools/list and for validating arguments:
 * "parameters" and "fields" are the properties of a tool's input and output schemas.
 */
#pragma once

#include "frontend/mcp/tools/call.h"

/* Either answers the call, or returns an error for the caller to send. */
typedef int tool_action(struct tool_call *call, struct vitro_error *err);

struct tool {
	const char *name;
	tool_action *perform;
	bool removes_sandbox;
};

tool_action tool_run_command, tool_audit_command, tool_write_file, tool_read_file;
tool_action tool_create_sandbox, tool_list_changes, tool_remove_sandbox;

/*
 * Builds a command from the call's command, stdin and timeout_seconds. The caller frees it, even
 * after a failure.
 */
int call_make_command(const struct tool_call *call, struct vitro_command **command,
		      struct vitro_error *err);

const struct tool *tools_find(const char *name);
/* Returns NULL if memory ran out. */
json_t *tools_list(const struct revision *revision);
/* `arguments` is an object or NULL. A null stands for an argument that was left out. */
int tool_check_arguments(const struct tool *tool, json_t *arguments, struct vitro_error *err);
