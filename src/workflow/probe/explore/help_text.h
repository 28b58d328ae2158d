/* Parses a program's help text. These are pure functions, linear in the size of the text. */
#pragma once

#include "base/buffer.h"
#include "base/strlist.h"
#include "base/text/ascii.h"

#define HELP_MAX_NAMES 1000
#define HELP_MAX_NAME_LENGTH 64

/* Splits `bytes` into lines, removing colours, overstrikes, controls and trailing space. */
int help_split(const char *bytes, size_t size, struct strlist *lines);
/* Whether the lines are help text, as opposed to a bare error, a manual page or nothing. */
bool help_is_help(const struct strlist *lines);

/*
 * Adds the subcommands that the help of `path`, such as "" or "remote", lists. A name is a letter
 * or a digit, followed by those or any of "_-.:", so it is neither a flag nor a path.
 */
int help_subcommands(const struct strlist *lines, const char *path, struct strlist *names);
/* Adds the environment variables that it names. */
int help_variables(const struct strlist *lines, struct strlist *names);

/*
 * Helper for the two above. Adds a name unless it is too long or a duplicate, or the list is full.
 */
int help_add_name(struct strlist *names, const char *name, size_t length);
/* Whether the line opens a section, as "Options:" and "CORE COMMANDS" do. */
bool help_is_heading(const char *line);
