/*
 * Explains failures that the sandbox caused. Only the program learns why its system call failed,
 * so its error output is scanned. The result is used only for hints.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct supervisor;

struct seen_errors {
	bool chown_failed;
	bool names_usr; /* separate from the next, since programs write a message in pieces */
	bool read_only;
	bool namespace_refused;
};

/* A relay_tap whose context is a struct seen_errors. */
void error_hints_scan(void *context, const char *bytes, size_t size);
/* Returns a hint for a program that failed, or NULL. */
const char *error_hint_for(const struct supervisor *sup, const struct seen_errors *seen);
