/*
 * Stops a thread with ptrace. Unlike SIGSTOP, this is not reported to the thread's parent. Unlike
 * SIGSTOP and the cgroup v2 freezer, it lets an interrupted system call be restarted.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* These are fields of /proc/TID/status. */
struct thread_status {
	pid_t tid;
	pid_t tgid;
	pid_t tracer;
	uid_t uid;
	gid_t gid;
	char state;
	uint64_t blocked_signals;
	uint64_t handled_signals; /* caught or ignored */
	bool has_signal_sets;	  /* gVisor does not give these two */
};

/* Returns false if the thread has gone. */
bool thread_read_status(pid_t tid, struct thread_status *thread);
/* Returns 1 if the thread is blocked in vfork() or clone(), 0 if not, and -1 if that is hidden. */
int thread_is_in_clone(const struct thread_status *thread);

/* Attaches to the thread with these PTRACE_O_ options, and lets it run. */
int thread_trace(const struct thread_status *thread, long options);
/* Makes a call that a stop has interrupted start again, unless a signal handler runs first. */
void thread_restart_interrupted_call(pid_t tid);
/* Attaches to the thread and asks it to stop. Fails with EINTR if it should be tried again. */
int thread_seize(const struct thread_status *thread);
/* Resumes a seized thread and detaches from it. Fails if the thread has not stopped yet. */
int thread_release(pid_t tid);
/*
 * Stops a thread that another process traces, until that tracer resumes it. Fails if the thread
 * blocks every signal that would do so harmlessly.
 */
int thread_trap_to_tracer(const struct thread_status *thread);
