/* The readers for each kind of line, which parse.c chooses between. */
#pragma once

#include "workflow/probe/help/help.h"

/* ---- flag_rows.c ---- */

/* Returns the length of the flag that `text` starts with, or 0. */
size_t flag_length(const char *text);
/* Adds the names that the flag at `*text` stands for, as --[no-]color does for two, and skips it.
 */
int flag_read_names(const char **text, struct help_entry *entry);
/* Reads names and values, such as "-o, --out FILE", and leaves `*text` after them. */
int flag_read_row(const char **text, struct help_entry *entry);
/* Adds the flags that a sentence introduces, as in "The -v flag causes". */
int flag_read_sentence(const char *line, struct help_list *flags);
int flag_read_mentions(const char *line, struct help_list *mentions);

/* ---- command_rows.c ---- */

/* Whether the text is only names, with commas or in columns. */
bool command_is_list(const char *text, bool continues_list);
int command_read_list(const char *text, enum help_evidence evidence, struct help_list *commands);
/*
 * Reads names and operands, such as "list, ls [DIR]", and leaves `*text` at the description. Adds
 * no name if the text is not such a row.
 */
int command_read_row(const char **text, struct help_entry *entry);
/* Moves what a description says about aliases into the names. */
int command_read_aliases(struct help_entry *entry);

/*
 * Adds the words that follow `program` in quotes, as HELP_GUESSED, or at the start of an example,
 * as HELP_UNLIKELY.
 */
int command_read_calls(const char *line, const char *program, bool is_example,
		       struct help_list *calls);

/* ---- usage.c ---- */

/* Reads usage lines, and the definitions of their placeholders, such as "OBJECT := { a | b }". */
int usage_read(const struct strlist *forms, const struct help_subject *subject, bool is_own,
	       const struct help_list *operands, struct help *help);

/* ---- usage_flags.c ---- */

/* Adds the flags in a part of a usage line that `flags` lacks. */
int usage_read_flags(struct slice text, struct help_list *flags);
