/*
 * The supervisor's side of cgroups. The box holds the sandbox's limits, and all of its commands.
 * In a long-lived sandbox each command has a cell of its own in it, for its own figures.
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

/* -1 where nothing counts it. */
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
	int leaves[CONTROLLER_COUNT]; /* -1 where the box's figures stand in */
	struct counters before;
	bool is_barred; /* from forking, in order to be killed */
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

/* Figures count from here. */
void cell_begin(struct cell *cell);
struct counters cell_counters(const struct cell *cell);
int64_t cell_oom_kills(const struct cell *cell);
/* The directory that has the figures of `controller`, or -1. */
int cell_dir(const struct cell *cell, enum controller controller);
/* For a cell with a cgroup of its own. Returns whether it had any process. */
bool cell_signal(struct cell *cell, int number);
