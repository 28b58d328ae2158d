/*
 * What a command was seen to do, for the workflows. docs/observing.md has the method and its blind
 * spots. All text here came from the workload: it is masked, but may hold any byte except NUL.
 */
#pragma once

#include <vitro.h>

#include "proto/event.h"

/* For a command that is run, spawned or executed; not for a sandbox's main program. */
void command_observe(struct vitro_command *command, enum observe what);
/* `path` is absolute, and a file in the sandbox when the command starts. It implies observing. */
int command_add_decoy(struct vitro_command *command, const char *path, struct vitro_error *err);
/* Needs no observing. Where an engine refuses it, the command runs all the same. */
void command_disable_aslr(struct vitro_command *command);
bool result_aslr_was_off(const struct vitro_result *result);

/* Who did a thing, and when: the first time, if it was done again. */
struct actor {
	int32_t pid;	 /* in the sandbox; 0 if it is not known */
	int32_t command; /* index of the command that this process is or was forked from, or
			    NO_COMMAND */
	uint64_t at_ns;	 /* since the start */
};

/* A program that was there to be run. Its `by.command` is its parent in the tree: always lower. */
struct seen_command {
	struct actor by; /* with the parent's pid, it has replaced the parent */
	int32_t parent_pid;
	char *path; /* absolute; "" if it could not be read */
	struct strlist argv;
	bool is_cut; /* argv was longer */
};

/* A program that was to be run and cannot be. A search of PATH that ends well is not one. */
struct seen_missing {
	struct actor by;
	char *name;	    /* bare if PATH was searched, and otherwise a path */
	bool is_from_shell; /* known only by a shell's complaint in the captured output */
	uint64_t times;
};

/* An attempt, whatever came of it. What was asked of the proxy is in the result's connections. */
struct seen_contact {
	struct actor by;
	enum contact_kind kind;
	char *address;
	uint16_t port;
	bool is_local; /* loopback, a wildcard or a Unix socket */
	bool exists;   /* for the path of a Unix socket */
	uint64_t times;
};

/* It was denied: every engine has vitro's filter. */
struct seen_escape {
	struct actor by;
	enum escape_kind kind;
	char *call;   /* "mount" */
	char *detail; /* its path or flags, or "" */
	uint64_t times;
};

/* A decoy that was opened or read. The kernel does not say by whom, so `by` has only the time. */
struct seen_decoy {
	struct actor by;
	char *path;
};

struct seen_path {
	struct actor by;
	char *path;	  /* absolute */
	bool existed;	  /* the first time */
	bool was_opened;  /* and not only looked for */
	bool for_writing; /* at least once */
	uint64_t times;
};

/* Alive just after the program ended, or when its time ran out. Never the program itself. */
struct seen_leftover {
	struct actor by;
	struct strlist argv;
};

/* -1 where it cannot be measured. Samples grow further apart as time passes. */
struct seen_sample {
	uint64_t at_ns;
	int64_t memory_bytes;
	int64_t cpu_ns; /* since the start */
};

/* Something that this run could not see. A list that was cut has one too. */
struct seen_gap {
	enum topic topic;
	bool is_total; /* nothing of the topic was seen, as opposed to not all */
	char *reason;  /* a sentence without its full stop */
};

/* Each list is in the order of first sight. */
struct observations {
	struct seen_command *commands;
	size_t command_count;
	struct seen_missing *missing;
	size_t missing_count;
	struct seen_contact *contacts;
	size_t contact_count;
	struct seen_contact *listeners; /* TCP, UDP or Unix; port 0 if it closed too soon to tell */
	size_t listener_count;
	struct seen_escape *escapes;
	size_t escape_count;
	struct seen_decoy *decoys;
	size_t decoy_count;
	struct seen_path *paths;
	size_t path_count;
	struct seen_leftover *leftovers;
	size_t leftover_count;
	struct seen_sample *samples;
	size_t sample_count;
	struct seen_gap *gaps;
	size_t gap_count;
	uint64_t omitted[TOPIC_COUNT]; /* events that came after a list was full */
};

/* "commands", "missing_programs", "connections", "listeners", "escapes", "decoys" and so on. */
const char *topic_name(enum topic topic);

/* The result's own. NULL if the command was not to be observed. */
const struct observations *result_observations(const struct vitro_result *result);
/*
 * What a spawned command has been seen to do so far, until the next call on the process. It does
 * not wait. vitro_process_end_fd() is readable when there is more, so only `has_ended` tells the
 * end. A command that is neither asked nor waited for is held up after a megabyte of events.
 */
int process_observations(struct vitro_process *process, const struct observations **seen,
			 bool *has_ended, struct vitro_error *err);
