/*
 * The sandbox's processes, as /proc shows them.
 *
 * Each command has a tag, which its whole tree inherits and cannot shed: it is the hard limit on
 * its resident set, which Linux has ignored since 2.4.30. That finds the tree with no cgroup.
 * A process can only lower its tag, so later commands get lower ones, and a tag that was never
 * given out belongs to whichever command asks.
 */
#pragma once

#include <dirent.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/cleanup.h"

struct supervisor;

struct process {
	pid_t pid;
	pid_t task; /* one of its threads that lives: the first may have ended alone */
	pid_t parent;
	char state;
	uint64_t threads;
	uint64_t cpu_ns; /* with that of the children that it has waited for */
	uint64_t resident;
	uint64_t started; /* in ticks since the boot */
};

/* Lists the workload's processes: the supervisor's descendants, but not its spare. */
struct process_scan {
	const struct supervisor *sup;
	DIR *proc;
	bool missed_one; /* a process exited during the scan */
};

#define AUTO_PROCESS_SCAN AUTO(process_scan_end)

struct process_scan process_scan_begin(const struct supervisor *sup);
bool process_scan_next(struct process_scan *scan, struct process *process);
void process_scan_end(struct process_scan *scan);

/* Opens /proc/PID/task. */
DIR *open_threads(pid_t pid);

ssize_t process_read(pid_t pid, const char *file, char *text, size_t size);
/* Both return 0 if the process has gone. */
char process_state(pid_t pid);
uint64_t process_start(pid_t pid);
uint64_t first_tag(void);
/* Returns 0 if the process has gone. */
uint64_t process_tag(pid_t pid);
/* Returns false once a SIGKILL is pending for it. */
bool process_is_alive(pid_t pid);
/* A process that is stopped already keeps a further SIGSTOP pending. */
bool process_has_pending_stop(pid_t pid);
/*
 * Returns whether the parent is still running. If so, its wait() would report that the child has
 * stopped.
 */
bool parent_is_awake(const struct supervisor *sup, const struct process *process);

/* Both return whether there was anything to signal. The number may be 0. */
bool signal_tagged(const struct supervisor *sup, uint64_t tag, int number);
bool signal_everything(const struct supervisor *sup, int number);
bool workload_has_processes(const struct supervisor *sup);

/* The space of files that have no name but are open. */
struct unlinked_usage {
	uint64_t on_disk;
	uint64_t in_memory;
};

struct unlinked_usage measure_unlinked_files(const struct supervisor *sup);
