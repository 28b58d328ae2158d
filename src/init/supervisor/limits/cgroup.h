/*
 * The supervisor's side of cgroups. The sandbox cgroup has the limits and contains every command.
 * In a persistent sandbox, each command also has a child cgroup for its own counters.
 */
#pragma once

#include <sys/types.h>

#include "proto/launch.h"

struct box {
	uint32_t version;	    /* 0 if there is none */
	int dirs[CONTROLLER_COUNT]; /* -1 for a controller that it lacks */
	bool is_ours;		    /* commands must be put in it, and it may be subdivided */
	int namespace; /* the cgroup namespace whose root it is, once it is subdivided */
	bool has_one_command;
	unsigned serial;
};

/* A counter is -1 if it is not available. */
struct counters {
	int64_t cpu_ns;
	int64_t peak_memory;
	int64_t oom_kills;
	int64_t throttled;
	int64_t refused_forks;
};

struct cell {
	const struct box *box;
	char name[16];		      /* of the command's own cgroup, or "" */
	int leaves[CONTROLLER_COUNT]; /* -1 where the sandbox cgroup's counters are used */
	struct counters before;
	bool is_barred; /* pids.max is 0, so that it can be killed */
	int64_t refused_until_barred;
};

int box_open(struct box *box, bool subdivide, struct vitro_error *err);
void box_read_stats(const struct box *box, struct stats *stats);

int cell_create(struct cell *cell, struct box *box, uint64_t memory, struct vitro_error *err);
/* As fork(). The child then calls cell_enter(). */
pid_t cell_fork(const struct cell *cell);
int cell_enter(const struct cell *cell, struct vitro_error *err);
/* Fails while processes are left in it. */
int cell_remove(struct cell *cell);

/* Records the baseline for the command's counters. */
void cell_begin(struct cell *cell);
struct counters cell_counters(const struct cell *cell);
int64_t cell_oom_kills(const struct cell *cell);
/* Returns the directory that has the counters of `controller`, or -1. */
int cell_dir(const struct cell *cell, enum controller controller);
/* Signals every process of a command that has its own cgroup. Returns whether there were any. */
bool cell_signal(struct cell *cell, int number);
