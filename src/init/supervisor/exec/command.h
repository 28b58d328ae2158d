/* Tracks a command from its request until the last process that it started has exited. */
#pragma once

#include <sys/resource.h>

#include "init/supervisor/dispatch.h"
#include "init/supervisor/exec/child.h"
#include "init/supervisor/exec/streams.h"
#include "init/supervisor/notify/listener.h"

/* Why the supervisor itself is ending a command. */
enum kill_reason {
	KILL_REASON_NONE,
	KILL_REASON_TIMEOUT,
	KILL_REASON_CANCEL,
	KILL_REASON_STOP,
	KILL_REASON_CPUS,
	KILL_REASON_PIDS,
	KILL_REASON_DISK,
};

struct command {
	LIST_ENTRY(command) link;
	enum {
		COMMAND_RUNNING,
		COMMAND_CLEANING_UP, /* the program has ended, and the rest of its tree must */
		COMMAND_REPORTED,
	} phase;
	int request_fd;
	int cancel; /* readable when the command is to be cancelled, or -1 */
	struct inbox inbox;
	struct child child;
	struct streams streams;
	struct listener listener;
	struct shared_page *shared_page; /* NULL for an ordinary command */
	struct observer *observer;	 /* or NULL */
	bool caller_has_gone;
	bool is_main;
	bool is_unannounced; /* its caller waits for FRAME_STARTED */
	bool is_traced;
	bool has_new_orphan; /* so its cgroup may have emptied */

	uint64_t timeout_ms;
	uint64_t deadline;
	enum kill_reason kill_reason;
	uint64_t kill_at;	 /* NEVER, unless its tree is to die */
	uint64_t interrupted_at; /* when the caller last sent a signal that asks it to end */
	bool was_killed;	 /* by the supervisor, so not by the memory limit */

	uint64_t started_at;
	uint64_t ended_at;
	int status;
	uint64_t cpu_ns;	    /* from wait4(), if there is no cgroup */
	uint64_t peak_memory;	    /* from the watchdog */
	int64_t oom_kills;	    /* from the watchdog */
	int64_t oom_kills_survived; /* the count at which the program was last seen alive */
	int64_t sandbox_oom_kills;  /* the whole sandbox's count when it started */
	int64_t others_seen_killed; /* where the sandbox has only one count */
	enum kill_reason mass_kill; /* why every process was killed before its result was out */
	bool reached[LIMIT_COUNT];  /* set by the watchdogs */
};

int command_start(struct supervisor *sup, struct incoming_request *call, const struct frame *frame,
		  struct vitro_error *err);
void commands_watch(const struct supervisor *sup, struct loop *loop);
void commands_step(struct supervisor *sup, const struct loop *loop);
/* Frees the commands that have no processes or open streams left. */
void commands_retire(struct supervisor *sup);
void commands_reaped(struct supervisor *sup, pid_t pid, int status, const struct rusage *usage);

/* Marks a limit as reached for every command that is under way. */
void commands_mark_limit(struct supervisor *sup, enum vitro_limit limit);
/* Kills every process of the workload, for exceeding a limit that cannot be enforced otherwise. */
void commands_kill_all(struct supervisor *sup, enum kill_reason kill_reason);
void commands_note_stop(struct supervisor *sup);
void commands_note_kill(struct supervisor *sup);
bool commands_are_running(const struct supervisor *sup);
/* Returns whether every result and all output has been sent. */
bool commands_are_done(const struct supervisor *sup);
