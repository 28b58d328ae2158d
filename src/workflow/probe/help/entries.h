/* A list of the commands or the flags that a program has, each under all of its names. */
#pragma once

#include <jansson.h>

#include "workflow/probe/help/text.h"

#define HELP_MAX_ENTRIES 5000
#define HELP_MAX_ALIASES 16
#define HELP_MAX_DESCRIPTION 400

enum help_value { HELP_VALUE_UNKNOWN, HELP_NO_VALUE, HELP_TAKES_VALUE };

/* How sure it is that a word is a command. */
enum help_evidence {
	HELP_UNLIKELY, /* it is probably an operand or a value */
	HELP_GUESSED,  /* it stands where a command could */
	HELP_IMPLIED,  /* a usage line, a manual page or a completion has it as one */
	HELP_LISTED,   /* the help lists it among the commands */
};

struct help_entry {
	struct strlist names;
	struct buffer description;
	enum help_value value;	     /* of a flag */
	enum help_evidence evidence; /* of a command */
};

/* A zeroed list is empty. */
struct help_list {
	struct help_entry *entries;
	size_t count;
	json_t *index; /* from each name to its position */
	bool is_full;  /* an entry was left out */
};

#define AUTO_HELP_ENTRY AUTO(help_entry_release)

void help_entry_release(struct help_entry *entry);
/* A name that the entry has, or that is empty or too long, is ignored. */
int help_entry_add_name(struct help_entry *entry, struct slice name);
/* Appends to the description, with single spaces, until it is full. */
int help_entry_describe(struct help_entry *entry, const char *text);

void help_list_release(struct help_list *list);
/* Returns NULL if no entry has that name. */
struct help_entry *help_list_find(const struct help_list *list, struct slice name);
/* Adds a copy. If one of its names is known, it only fills in what that entry lacks. */
int help_list_add(struct help_list *list, const struct help_entry *entry);
int help_list_add_name(struct help_list *list, struct slice name, enum help_evidence evidence);
int help_list_extend(struct help_list *list, const struct help_list *more);
/* Counts the entries with at least this evidence. */
size_t help_list_count(const struct help_list *list, enum help_evidence least);
