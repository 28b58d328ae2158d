/*
 * Observations of a command's behaviour, for the workflows. docs/reference/observing.md describes
 * the method and its blind spots. All text here comes from the workload: it is masked, but may
 * contain any byte except NUL.
 */
#pragma once

#include <vitro.h>

#include "proto/event.h"

/*
 * `path` must be absolute, and name a file in the sandbox when the command starts. This turns
 * observation on.
 */
int command_add_decoy(struct vitro_command *command, const char *path, struct vitro_error *err);
/* Observes as VITRO_OBSERVE_ACTIVITY does, and also who changes each file and reads each decoy. */
void command_observe_changes(struct vitro_command *command);
/*
 * With that, lists in `paths` each file below `directory` that is opened for reading, once for each
 * command that does so.
 */
int command_list_reads_below(struct vitro_command *command, const char *directory,
			     struct vitro_error *err);
/* This does not require observation. If the engine refuses it, the command still runs. */
void command_disable_aslr(struct vitro_command *command);
bool result_aslr_was_off(const struct vitro_result *result);

/* The process that caused an event, and the time of its first occurrence. */
struct actor {
	int32_t pid;	 /* in the sandbox; 0 if it is not known */
	int32_t command; /* index of the command that this process is or was forked from, or
			    NO_COMMAND */
	uint64_t at_ns;	 /* since the start */
};

/*
 * An exec of a program that exists. `by.command` is its parent in the tree, and always has a lower
 * index.
 */
struct seen_command {
	struct actor by; /* if the pid is the parent's, it replaced the parent */
	int32_t parent_pid;
	char *path; /* absolute; "" if it could not be read */
	struct strlist argv;
	bool is_cut;	 /* argv was truncated */
	bool had_secret; /* in argv */
	/* These four are from the moment of the exec, and NULL if they are not known. */
	char *cwd;
	char *real_path; /* without links; it ends in " (deleted)" if the file has no name */
	/* What /proc shows, such as a path or "pipe:[7]". */
	char *input;	    /* of the first argument like /dev/fd/N, or else of stdin */
	char *output;	    /* of stdout */
	struct strlist env; /* only the variables by which package managers name a script */
	char *setup_script; /* for a Python build, the text of its setup.py, which pip will remove
			     */
	const char *phase;  /* of an audit, or NULL; not owned */
	uint32_t step;	    /* see merge.h; 0 if there is none */
	bool is_step;	    /* no exec: it stands for what its parent did during that step */
};

/* A program that could not be run. A PATH search that eventually succeeds does not count. */
struct seen_missing {
	struct actor by;
	char *name;	    /* bare if PATH was searched, and otherwise a path */
	bool is_from_shell; /* known only from a shell's error message in the captured output */
	uint64_t times;
};

/*
 * A connection attempt, successful or not. Requests to the proxy are in the result's connections
 * instead.
 */
struct seen_contact {
	struct actor by;
	enum contact_kind kind;
	char *address;
	uint16_t port;
	bool is_local; /* loopback, a wildcard or a Unix socket */
	bool exists;   /* for the path of a Unix socket */
	uint64_t times;
};

/* An escape attempt. It was denied, because every engine installs vitro's seccomp filter. */
struct seen_escape {
	struct actor by;
	enum escape_kind kind;
	char *call;   /* "mount" */
	char *detail; /* its path or flags, or "" */
	uint64_t times;
};

/* A decoy that was read, once for each reader. `by.command` is NO_COMMAND for an unknown one. */
struct seen_decoy {
	struct actor by;
	char *path;
};

/* A call that changes a file. Its paths have no links, and `by` has no pid. */
struct seen_write {
	struct actor by;
	enum write_kind kind;
	char *path;
	char *source; /* the old path of a link or a rename, and otherwise NULL */
};

struct seen_path {
	struct actor by;
	char *path;	  /* absolute */
	bool existed;	  /* at the first access */
	bool was_opened;  /* as opposed to only looked up */
	bool for_writing; /* at least once */
	uint64_t times;
};

/*
 * A process that was still alive when the program exited or timed out. It is never the program
 * itself.
 */
struct seen_leftover {
	struct actor by;
	struct strlist argv;
};

/* A value is -1 if it cannot be measured. The interval between samples grows over time. */
struct seen_sample {
	uint64_t at_ns;
	int64_t memory_bytes;
	int64_t cpu_ns; /* since the start */
};

/* Something that this run could not observe. A truncated list also gets a gap. */
struct seen_gap {
	enum topic topic;
	bool is_total; /* nothing of the topic was seen, as opposed to not all */
	char *reason;  /* a sentence without its full stop */
};

/* Each list is in order of first occurrence. A new list also needs a row in merge.c. */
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
	struct seen_write *writes;
	size_t write_count;
	struct seen_sample *samples;
	size_t sample_count;
	struct seen_gap *gaps;
	size_t gap_count;
	uint64_t omitted[TOPIC_COUNT]; /* events that came after a list was full */
};

/*
 * Returns "commands", "missing_programs", "connections", "listeners", "escapes", "decoys" and so
 * on.
 */
const char *topic_name(enum topic topic);

/* The result owns the observations. Returns NULL if the command was not observed. */
const struct observations *result_observations(const struct vitro_result *result);
/*
 * Returns the observations of a spawned command so far, without waiting. They are valid until the
 * next call on the process. vitro_process_end_fd() also becomes readable when there are more, so
 * only `has_ended` shows the end. If nobody calls this or waits for the command, it blocks after a
 * megabyte of events.
 */
int process_observations(struct vitro_process *process, const struct observations **seen,
			 bool *has_ended, struct vitro_error *err);
