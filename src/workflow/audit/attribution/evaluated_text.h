/*
 * Finds the statement of a script that runs downloaded or decoded text. An interpreter evaluates
 * text without a system call, so only the script can show that. The script is untrusted.
 */
#pragma once

#include "base/text/slice.h"

enum text_origin { ORIGIN_NONE, ORIGIN_DOWNLOADED, ORIGIN_DECODED, ORIGIN_UNPACKED };

struct evaluation {
	enum text_origin origin; /* ORIGIN_NONE if there is no such statement */
	size_t line;
	struct slice statement; /* borrowed */
};

/* Finds the first. It takes linear time. */
struct evaluation find_evaluation(const char *script, bool is_shell);
/* Returns what a program in JavaScript, Python or the like downloads or decodes, if anything. */
enum text_origin origin_in_code(struct slice code);
/* Returns what the output of a program is, given one of its arguments, or "" for none. */
enum text_origin origin_of_program(const char *name, const char *argument);
