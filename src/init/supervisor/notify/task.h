/*
 * A thread that waits in a watched call: who it is, and what its arguments point to.
 *
 * Each process that runs a program is marked with that command's number, in its soft limit on file
 * locks, which Linux has ignored since 2.4.25. Forks inherit it, and the filter keeps them from
 * changing it. So a process tells which command
 * it stems from, though no fork is watched and its parents may be long gone.
 */
#pragma once

#include <limits.h>
#include <linux/seccomp.h>
#include <sys/types.h>

#include "init/supervisor/exec/drop_privileges.h"
#include "proto/event.h"

struct task {
	const struct seccomp_notif *notification;
	int listener;
	bool is_open;
	int memory;
	bool is_impersonated;
	bool was_unreadable;  /* its memory was wanted, and is closed to the supervisor */
	bool was_interrupted; /* it was killed or interrupted, and so the call is not made */
	pid_t pid;
	pid_t parent;
};

#define AUTO_TASK AUTO(task_close)

/* A path argument. `dir` is -1 if it could not be read, and AT_FDCWD if it is absolute. */
struct task_path {
	int dir;
	char text[PATH_MAX]; /* empty if the path names `dir` itself, through /proc */
};

#define AUTO_TASK_PATH AUTO(task_path_close)

/* Returns false if the call was interrupted, or its thread has died. */
bool notification_is_waiting(int listener, const struct seccomp_notif *notification);

/* These take on and give up a user's real and file system ids, to pass ptrace access checks. */
void impersonate(uid_t uid, gid_t gid);
void stop_impersonating(void);

static inline uint64_t task_argument(const struct task *task, int index)
{
	return task->notification->data.args[index];
}

/* arm64 lets a pointer have a tag in its top byte. */
static inline off_t task_memory_offset(uint64_t address)
{
	return (off_t)(address & (UINT64_MAX >> 8));
}

/* Opens its memory for writing too. */
int task_open_memory(struct task *task);
/* Returns the number of bytes read. */
size_t task_read(struct task *task, uint64_t address, void *bytes, size_t size);
/* Returns false if no terminator was found. `text` then holds what could be read. */
bool task_read_text(struct task *task, uint64_t address, char *text, size_t size);
/*
 * Like task_read_text(), but much faster where the supervisor may trace the thread. Before it uses
 * the text as evidence, the caller must check that the call is still waiting.
 */
bool task_peek_text(struct task *task, uint64_t address, char *text, size_t size);
/*
 * Resolves `path` against the task's descriptor `dir`, to a path that the supervisor can use.
 * Returns NULL if it is unknown.
 */
char *task_resolve_path(struct task *task, int dir, const char *path);
/* Reads the argument `index`. With `has_dir`, the one before it is the directory to start from. */
int task_read_path(struct task *task, int index, bool has_dir, struct task_path *path);
void task_path_close(struct task_path *path);
/*
 * Opens the task's descriptor `fd`, or AT_FDCWD, with O_PATH. This works even if the file has been
 * removed.
 */
int task_open_fd(struct task *task, int fd);
/* Like dup(), for a descriptor of the task's process. A container's own filter may forbid this. */
int task_copy_fd(struct task *task, int fd);
/* Of the socket in the call's first argument. */
enum contact_kind task_socket_protocol(struct task *task);
bool task_fd_is_writable(struct task *task, int fd);
/* Call this last: it closes the task, and fails if what was read may be another thread's. */
int task_read_credentials(struct task *task, struct credentials *credentials);
/* Returns an event that is attributed to this task. */
struct event task_event(struct task *task, enum topic topic);
void task_mark(struct task *task, int32_t command);
void task_close(struct task *task);

/* Returns the command that a process descends from, or NO_COMMAND. */
int32_t process_mark(pid_t pid);
