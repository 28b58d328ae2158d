/*
 * The supervisor's side of cgroups. The sandbox cgroup has the limits and contains every command.
 * In a persistent sandbox, each command also has a child cgroup for its own counters.
 */
#pragma once

#include <sys/types.h>

#include "proto/launch.h"

struct sandbox_cgroup {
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

struct command_cgroup {
	const struct sandbox_cgroup *sandbox_cgroup;
	char name[16];		      /* of the command's own cgroup, or "" */
	int leaves[CONTROLLER_COUNT]; /* -1 where the sandbox cgroup's counters are used */
	struct counters before;
	bool forks_blocked; /* pids.max is 0, so that it can be killed */
	int64_t refused_before_block;
};

int sandbox_cgroup_open(struct sandbox_cgroup *sandbox_cgroup, bool subdivide,
			struct vitro_error *err);
void sandbox_cgroup_read_stats(const struct sandbox_cgroup *sandbox_cgroup, struct stats *stats);
int64_t sandbox_cgroup_oom_kills(const struct sandbox_cgroup *sandbox_cgroup);

int command_cgroup_create(struct command_cgroup *cgroup, struct sandbox_cgroup *sandbox_cgroup,
			  uint64_t memory, struct vitro_error *err);
/* As fork(). The child then calls command_cgroup_enter(). */
pid_t command_cgroup_fork(const struct command_cgroup *cgroup);
int command_cgroup_enter(const struct command_cgroup *cgroup, struct vitro_error *err);
/* Fails while processes are left in it. */
int command_cgroup_remove(struct command_cgroup *cgroup);

/* Records the baseline for the command's counters. */
void command_cgroup_begin(struct command_cgroup *cgroup);
struct counters command_cgroup_counters(const struct command_cgroup *cgroup);
int64_t command_cgroup_oom_kills(const struct command_cgroup *cgroup);
/* Returns the directory that has the counters of `controller`, or -1. */
int command_cgroup_dir(const struct command_cgroup *cgroup, enum controller controller);
/* Signals every process of a command that has its own cgroup. Returns whether there were any. */
bool command_cgroup_signal(struct command_cgroup *cgroup, int number);
