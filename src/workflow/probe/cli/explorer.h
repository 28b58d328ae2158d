/* The state of the exploration of a command line, and its steps. */
#pragma once

#include "workflow/probe/help/help.h"
#include "workflow/probe/session.h"

#define MAX_DEPTH 3
#define MAX_SUBCOMMANDS 1000

/* The ways to ask a subcommand for its help, in the order in which they are first tried. */
enum spelling {
	SPELLING_LONG,	    /* tool add --help */
	SPELLING_SHORT,	    /* tool add -h */
	SPELLING_BEFORE,    /* tool help add */
	SPELLING_AFTER,	    /* tool add help */
	SPELLING_ARGUMENTS, /* tool add */
	SPELLING_COUNT,
};

enum help_source {
	SOURCE_NONE,
	SOURCE_ANCESTOR, /* it answers with the help of a command above it */
	SOURCE_MANUAL,
	SOURCE_OWN,
};

/* The program itself, whose path is "", or a word that may be a subcommand. */
struct node {
	char *path;
	struct node *parent;
	size_t position; /* in the parent's help.commands, which has its names and evidence */
	unsigned depth;

	struct help help; /* all that has been read about it */
	enum help_source source;
	unsigned tried;	 /* a bit for each spelling */
	size_t expanded; /* how many of help.commands have been looked at */
	char *partial;	 /* why its help is not all, or NULL */
	bool has_full_list;
	bool names_manual;
	bool has_manual;
	bool is_settled;  /* no more help is asked for */
	bool is_rejected; /* the program says that it has no such command */
	bool is_accepted; /* and here it does not, although it does for a made-up one */
	bool is_alias;
	bool is_skipped;
	bool is_unasked; /* it is taken to answer as its first sibling has */
	bool has_timed_out;
};

/* A call that a help text has recommended. */
struct pointer {
	struct node *node;
	char *words;
	bool lists_flags;
};

struct cli_explorer {
	struct probe_session *session;
	char *program;	   /* the name that it calls itself */
	const char *title; /* the name that it was started under */
	struct node **nodes;
	size_t count;
	struct pointer *pointers;
	size_t pointer_count;
	size_t pointers_followed;
	json_t *calls_made; /* a set of arguments */

	struct strlist prefixes; /* under which its manual pages and completions may be */
	struct strlist manuals;
	struct strlist manuals_read;
	enum help_source help_command_shows; /* what `help NAME` has given where NAME has a page */
	unsigned tries[MAX_DEPTH + 1][SPELLING_COUNT];
	unsigned successes[SPELLING_COUNT];
	unsigned tested;    /* a bit for each spelling that was tried with a made-up command */
	unsigned rejecting; /* and for each at which the program said so */
	uint64_t help_ms;   /* how long the first call took */
	uint64_t cpu_ms;    /* of all the answers */
	uint64_t answers;
	unsigned timeouts; /* in a row */
	bool has_loaded;   /* some call has got past its imports */
};

/* ---- requests.c ---- */

struct request {
	struct node *node;
	const char *purpose;
	char *words; /* the arguments, separated by spaces */
	int tag;     /* for the handler */
};

struct requests {
	struct request *items;
	size_t count;
};

/* What a call printed. */
struct answer {
	struct buffer text;
	struct strlist lines;
	enum vitro_outcome outcome;
	int status;
	bool is_partial;
};

typedef int answer_handler(struct cli_explorer *explorer, const struct request *request,
			   const struct answer *answer, void *context, struct vitro_error *err);

#define AUTO_REQUESTS AUTO(requests_release)

void requests_release(struct requests *requests);
/* Joins the parts that are not empty into the arguments. */
int requests_add(struct requests *requests, struct node *node, const char *purpose, int tag,
		 const char *first, const char *second, struct vitro_error *err);
/* Makes the calls in parallel, and passes each answer to `handle` in order. A call may be left out.
 */
int requests_run(struct cli_explorer *explorer, const struct requests *requests,
		 answer_handler *handle, void *context, struct vitro_error *err);
/* Estimates how many calls fit in that much CPU time. */
size_t requests_affordable(const struct cli_explorer *explorer, uint64_t cpu_ms);
int split_words(const char *text, struct strlist *words);

/* ---- tree.c ---- */

int explorer_start(struct cli_explorer *explorer, struct vitro_error *err);
void explorer_release(struct cli_explorer *explorer);
/* Adds a node for each command that has become known. Returns whether there was one. */
int explorer_expand(struct cli_explorer *explorer, struct vitro_error *err);
/* Whether the evidence so far shows it to be a command. */
bool node_is_command(const struct node *node);
bool node_has_commands(const struct node *node);
/* Adds those that no command above it has. Fails only if memory runs out. */
int node_add_own_flags(struct node *node, const struct help_list *flags);
struct help_entry *node_entry(const struct node *node);
struct help_subject node_subject(const struct cli_explorer *explorer, const struct node *node);
/* Returns NULL unless `path` is the path of a node. */
struct node *explorer_find(const struct cli_explorer *explorer, const char *path);
/* Whether --skip forbids a call with these arguments. */
bool explorer_is_skipped(const struct cli_explorer *explorer, const char *words);
/* Records a gap under the program's name followed by `words`. */
PRINTF(4)
int explorer_unexplored(const struct cli_explorer *explorer, const char *words,
			struct vitro_error *err, const char *format, ...);

/* ---- read_help.c ---- */

/* Adds what a text says to its node, and queues the calls that it recommends. */
int read_help(struct cli_explorer *explorer, struct node *node, const struct help *help,
	      struct vitro_error *err);
/* Parses an answer, and records it if it is help and was cut short. */
int parse_answer(struct cli_explorer *explorer, const struct request *request,
		 const struct answer *answer, struct help *help, struct vitro_error *err);
bool repeats_an_ancestor(const struct node *node, const struct help *help);
int follow_pointers(struct cli_explorer *explorer, struct vitro_error *err);
/* Gives a command the flags of another, where its help refers to that one for them. */
int borrow_flags(struct cli_explorer *explorer, struct vitro_error *err);

/* ---- The other steps, each in the file of its name ---- */

/* Asks for the program's help and version, and finds out whether it starts. */
int explore_program(struct cli_explorer *explorer, struct vitro_error *err);
/* Asks each new node for its help. */
int explore_subcommands(struct cli_explorer *explorer, struct vitro_error *err);
int explore_completions(struct cli_explorer *explorer, struct vitro_error *err);
int explore_hidden_flags(struct cli_explorer *explorer, struct vitro_error *err);
int explore_invalid_calls(struct cli_explorer *explorer, struct vitro_error *err);
/* Puts the commands and flags in the session, with whatever shows that there are more. */
int report_findings(struct cli_explorer *explorer, struct vitro_error *err);

/* ---- mentions.c ---- */

/* Records the flags and commands that a node's help mentions and the report lacks. */
int check_mentions(const struct cli_explorer *explorer, const struct node *node,
		   struct vitro_error *err);

/* ---- installed_files.c ---- */

int find_installed_files(struct cli_explorer *explorer, struct vitro_error *err);
/* Adds NAME as a possible command for each manual page or helper program called PROGRAM-NAME. */
int guess_from_files(struct cli_explorer *explorer, struct vitro_error *err);
int read_manual(struct cli_explorer *explorer, struct node *node, struct vitro_error *err);
/* Records each manual page of the program that belongs to no known command. */
int check_manuals(const struct cli_explorer *explorer, struct vitro_error *err);
/* Reads the first file that exists of `patterns`, in which * is the program. Returns whether one
 * does. */
int read_installed_file(struct cli_explorer *explorer, const char *const *patterns,
			struct buffer *text, struct vitro_error *err);
