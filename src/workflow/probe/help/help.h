/*
 * Reads what a program says about itself. These are pure functions, linear in the size of the text,
 * and they fail only if memory runs out.
 */
#pragma once

#include "workflow/probe/help/entries.h"

#define HELP_MAX_VARIABLES 1000
#define HELP_COMMAND_WORDS \
	"command commands subcommand subcommands sub-command cmd subcmd action verb operation"

/* What a text is about. */
struct help_subject {
	const char *program;
	const char *path;    /* "" for the program itself, or a subcommand such as "remote add" */
	bool lists_commands; /* the text was asked for as a list, so it needs no heading */
};

struct help {
	struct help_list commands;
	struct help_list flags;
	struct help_entry self;	   /* the subject's aliases and summary */
	char *program;		   /* the name that the usage lines use, or NULL */
	struct strlist forms;	   /* usage lines, and the left column of the commands' table */
	struct strlist prose;	   /* headings and sentences */
	struct strlist unclear;	   /* lines that may hold a command or a flag, but were not read */
	struct help_list mentions; /* all words that look like flags */
	struct help_list calls;	   /* the first words after the program's name, wherever it is */
	uint64_t digest;	   /* is equal for texts that differ only in their prose */
	bool has_usage;
	bool takes_command;    /* the usage has a placeholder for one as its first operand */
	bool may_take_command; /* or as any operand */
	bool takes_flags;
	bool is_manual;
};

#define AUTO_HELP AUTO(help_release)

/* Reads a help text or a formatted manual page. `help` must be zeroed. */
int help_parse(const struct strlist *lines, const struct help_subject *subject, struct help *help);
/* Reads what the `forms` of a command's help say about one of its subcommands. */
int help_parse_forms(const struct strlist *forms, const struct help_subject *subject,
		     struct help *help);
void help_release(struct help *help);
/* Whether it was help at all, as opposed to an error or ordinary output. */
bool help_is_help(const struct help *help);
/* Whether the lines say that there is no command called `name`. */
bool help_rejects(const struct strlist *lines, const char *name);

/* Adds the flags that a complaint about an ambiguous abbreviation lists. */
int help_parse_ambiguity(const struct strlist *lines, struct help_list *flags);

/* What a help text says about further help. */
struct help_pointers {
	struct strlist calls;	   /* the program's arguments, separated by spaces */
	struct strlist flag_calls; /* those of the calls that are said to list flags */
	struct strlist others;	   /* lines that point somewhere else, or to nowhere definite */
	char *partial;		   /* a line which says that the help is not all, or NULL */
	bool names_manual;
};

#define AUTO_HELP_POINTERS AUTO(help_pointers_release)

int help_find_pointers(const struct help *help, const struct help_subject *subject,
		       struct help_pointers *pointers);
void help_pointers_release(struct help_pointers *pointers);

/* Adds the environment variables that the lines name. */
int help_variables(const struct strlist *lines, struct strlist *names);

/* Returns the line that gives the version in the answer to a flag such as --version, or NULL. */
const char *help_version_in_answer(const struct strlist *lines, const char *program, bool is_sure);
/* Does the same for a help text. */
const char *help_version_in_help(const struct strlist *lines, const char *program);

/* Formats the source of a manual page, in the man or the mdoc language, for help_parse(). */
int help_format_manual(const char *source, struct strlist *lines);

/* Reads a word that a completion has offered, which a description may follow. */
int help_parse_offer(const char *line, struct help *help);
/* These read completion scripts without running them. */
int help_parse_fish(const struct strlist *lines, const char *path, struct help *help);
int help_parse_zsh(const struct strlist *lines, struct help *help);
