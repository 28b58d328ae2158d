/*
 * A thread that waits in a watched call: who it is, and what its arguments point to.
 *
 * Each process that runs a program is marked with that command's number, in its soft limit on file
 * locks, which Linux has ignored since 2.4.25. Forks inherit it. So a process tells which command
 * it stems from, though no fork is watched and its parents may be long gone.
 */
#pragma once

#include <limits.h>
#include <linux/seccomp.h>
#include <sys/types.h>

#include "proto/event.h"

struct caller {
	const struct seccomp_notif *notice;
	int listener;
	bool is_met;
	int memory;
	bool is_impersonated;
	bool was_unreadable; /* its memory was wanted, and is closed to the supervisor */
	bool has_given_up;   /* it was killed or interrupted, and so the call is not made */
	pid_t pid;
	pid_t parent;
};

#define AUTO_CALLER AUTO(caller_leave)

static inline uint64_t caller_argument(const struct caller *caller, int index)
{
	return caller->notice->data.args[index];
}

/* Returns the number of bytes read. */
size_t caller_read(struct caller *caller, uint64_t address, void *bytes, size_t size);
/* Returns false if no terminator was found. `text` then holds what could be read. */
bool caller_read_text(struct caller *caller, uint64_t address, char *text, size_t size);
/*
 * Resolves `path` against the task's descriptor `dir`, to a path that the supervisor can use.
 * Returns NULL if it is unknown.
 */
char *caller_locate(struct caller *caller, int dir, const char *path);
/*
 * Opens the task's directory descriptor `dir` with O_PATH. This works even if the directory has
 * been removed.
 */
int caller_open_directory(struct caller *caller, int dir);
/* Returns an event that is attributed to this task. */
struct event caller_event(struct caller *caller, enum topic topic);
void caller_mark(struct caller *caller, int32_t command);
void caller_leave(struct caller *caller);

/* Returns the command that a process descends from, or NO_COMMAND. */
int32_t process_mark(pid_t pid);
