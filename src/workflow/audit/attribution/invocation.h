/* Works out from a command's path and arguments which program it runs. */
#pragma once

#include "sandbox/observe/observe.h"

enum program_source {
	SOURCE_EXECUTABLE, /* it is no interpreter */
	SOURCE_NONE,	   /* an interpreter that runs nothing, as with --version */
	SOURCE_FILE,
	SOURCE_MODULE,
	SOURCE_ARGUMENT,
	SOURCE_STDIN,
};

struct invocation {
	enum program_source source;
	bool is_shell;
	const char *operand; /* the file, module or text, borrowed from argv; otherwise "" */
	size_t rest;	     /* the index of the first argument that is the program's own */
};

struct invocation command_invocation(const struct seen_command *command);
/* Returns whether a program of this name is an interpreter. */
bool is_interpreter(const char *name);
/* Returns the name of the tool: for an interpreter, that of its script or module. */
const char *command_program(const struct seen_command *command);
/*
 * Returns the absolute path of the file whose code it runs: an interpreter's script, or else the
 * executable. Returns NULL if memory ran out.
 */
char *command_file(const struct seen_command *command);
/* Like command_file(), but returns the `input` of an interpreter that reads its program from that.
 */
char *command_code_source(const struct seen_command *command);
/*
 * Returns "npm", "pip", "dpkg", "apk", "rpm" or "cargo" if the command itself is a package manager
 * of that family, and otherwise NULL.
 */
const char *command_manager(const struct seen_command *command);
