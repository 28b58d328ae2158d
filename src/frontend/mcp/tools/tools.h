/* The table of tools, used both to list them and to validate arguments. */
#pragma once

#include "frontend/mcp/tools/call.h"

enum parameter_kind {
	PARAMETER_TEXT,	 /* a string with no NUL in it */
	PARAMETER_BYTES, /* any string */
	PARAMETER_SECONDS,
	PARAMETER_ENCODING,
	PARAMETER_FILES, /* an object of strings */
};

struct parameter {
	const char *name;
	enum parameter_kind kind;
	bool is_required;
	const char *description;
};

/* A field of structuredContent. */
struct field {
	const char *name;
	const char *type; /* NULL for an integer that may be null */
};

/* Either answers the call, or returns an error for the caller to send. */
typedef int tool_action(struct tool_call *call, struct vitro_error *err);

struct tool {
	const char *name;
	const char *description;
	/* Both arrays end with an unnamed entry. */
	const struct parameter *parameters;
	const struct field *fields; /* NULL if it has only content */
	bool is_read_only;
	bool removes_sandbox;
	tool_action *perform;
};

extern const struct tool run_command_tool, audit_command_tool;
extern const struct tool create_sandbox_tool, list_changes_tool, remove_sandbox_tool;
extern const struct tool write_file_tool, read_file_tool;

#define SANDBOX_PARAMETER                                                         \
	{                                                                         \
		"sandbox", PARAMETER_TEXT, true, "A sandbox from create_sandbox." \
	}

/*
 * Builds a command from the call's command, stdin and timeout_seconds. The caller frees it, even
 * after a failure.
 */
int call_make_command(const struct tool_call *call, struct vitro_command **command,
		      struct vitro_error *err);

const struct tool *tools_find(const char *name);
json_t *tools_list(const struct revision *revision);
/* `arguments` is an object or NULL. A null stands for an argument that was left out. */
int tool_check_arguments(const struct tool *tool, json_t *arguments, struct vitro_error *err);
