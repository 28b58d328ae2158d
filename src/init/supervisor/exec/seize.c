#include "init/supervisor/exec/seize.h"

#include <setjmp.h>
#include <signal.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/user.h>

#include "base/io.h"
#include "init/supervisor/notify/task.h"
#include "init/supervisor/processes.h"

#define ATTACH_TIMEOUT_US 100000
/* The kernel restarts a call with this result, or makes it EINTR if a signal handler runs first. */
#define ERESTARTNOHAND 514

static uint64_t read_signal_set(const char *status, const char *key)
{
	const char *line = strstr(status, key);

	return line ? strtoull(line + strlen(key), NULL, 16) : 0;
}

bool thread_read_status(pid_t tid, struct thread_status *thread)
{
	char text[4096];
	const char *state;

	if (process_read(tid, "status", text, sizeof(text)) < 0 ||
	    !(state = strstr(text, "\nState:\t")))
		return false;
	*thread = (struct thread_status){
		.tid = tid,
		.tgid = (pid_t)text_number(state, "Tgid:"),
		.tracer = (pid_t)text_number(state, "TracerPid:"),
		.uid = (uid_t)text_number(state, "Uid:"),
		.gid = (gid_t)text_number(state, "Gid:"),
		.state = state[strlen("\nState:\t")],
		.blocked_signals = read_signal_set(state, "\nSigBlk:\t"),
		.handled_signals = read_signal_set(state, "\nSigCgt:\t") |
				   read_signal_set(state, "\nSigIgn:\t"),
		.has_signal_sets = strstr(state, "\nSigCgt:") != NULL,
	};
	return true;
}

int thread_is_in_clone(const struct thread_status *thread)
{
	char text[256];
	ssize_t got = process_read(thread->tid, "syscall", text, sizeof(text));
	int64_t number;

	if (got < 0) {
		impersonate(thread->uid, thread->gid);
		got = process_read(thread->tid, "syscall", text, sizeof(text));
		stop_impersonating();
	}
	if (got < 0)
		return -1;
	number = text_number(text, "");
#ifdef SYS_vfork
	if (number == SYS_vfork)
		return 1;
#endif
	return number == SYS_clone || number == SYS_clone3;
}

static sigjmp_buf attach_timeout;

static void abandon_attach(int number)
{
	(void)number;
	siglongjmp(attach_timeout, 1);
}

/*
 * PTRACE_SEIZE waits for an execve() in the target, which in turn waits until this process has
 * reaped the sibling threads that it already traces. A timer breaks that deadlock. Its handler has
 * to jump, because the kernel restarts the call after any handler that returns.
 */
static int attach(pid_t tid, long options)
{
	static const struct itimerval on = { .it_value.tv_usec = ATTACH_TIMEOUT_US }, off;
	volatile int cause = EINTR;

	if (sigsetjmp(attach_timeout, 1) == 0) {
		signal(SIGALRM, abandon_attach);
		setitimer(ITIMER_REAL, &on, NULL);
		cause = ptrace(PTRACE_SEIZE, tid, NULL, options) < 0 ? errno : 0;
	}
	setitimer(ITIMER_REAL, &off, NULL);
	signal(SIGALRM, SIG_DFL);
	errno = cause;
	return cause ? -1 : 0;
}

static int signal_thread(const struct thread_status *thread, int number)
{
	return (int)syscall(SYS_tgkill, thread->tgid, thread->tid, number);
}

int thread_trace(const struct thread_status *thread, long options)
{
	int cause = attach(thread->tid, options) < 0 ? errno : 0;

	/* A container has no CAP_SYS_PTRACE, so only the thread's own user may attach to it. */
	if (cause == EPERM) {
		impersonate(thread->uid, thread->gid);
		cause = attach(thread->tid, options) < 0 ? errno : 0;
		stop_impersonating();
	}
	errno = cause;
	return cause ? -1 : 0;
}

int thread_seize(const struct thread_status *thread)
{
	const int cause = thread_trace(thread, 0) < 0 ? errno : 0;

	/* This comes even after a timeout, since the timer can fire just after the attach. */
	if (ptrace(PTRACE_INTERRUPT, thread->tid, NULL, NULL) == 0)
		return 0;
	/* gVisor lacks PTRACE_INTERRUPT. A signal traps the thread too, and is never delivered. */
	if (errno == EIO && (cause == 0 || cause == EINTR))
		return signal_thread(thread, SIGSTOP);
	/* A thread that has called execve() since the attach now has the id of its process. */
	if (cause == 0 || cause == EINTR)
		ptrace(PTRACE_INTERRUPT, thread->tgid, NULL, NULL);
	errno = cause ? cause : EINTR;
	return -1;
}

/*
 * Most calls restart by themselves after a stop, but epoll_wait(), sigtimedwait(), semop() and
 * those on a socket with a timeout fail with EINTR. They have done nothing, unlike close(), so they
 * can be repeated. On arm64 the result has replaced the first argument, which ptrace cannot
 * recover.
 */
void thread_restart_interrupted_call(pid_t tid)
{
#ifdef __x86_64__
	struct user_regs_struct registers;

	if (ptrace(PTRACE_GETREGS, tid, NULL, &registers) < 0 || (int64_t)registers.orig_rax < 0 ||
	    registers.orig_rax == SYS_close || (int64_t)registers.rax != -EINTR)
		return;
	registers.rax = (uint64_t)-ERESTARTNOHAND;
	ptrace(PTRACE_SETREGS, tid, NULL, &registers);
#else
	(void)tid;
#endif
}

int thread_release(pid_t tid)
{
	siginfo_t stop;
	long number;

	if (ptrace(PTRACE_GETSIGINFO, tid, NULL, &stop) < 0)
		return -1;
	/* If one of the workload's own signals stopped the thread first, it is passed on. */
	number = stop.si_signo;
	if (stop.si_code >> 8 == PTRACE_EVENT_STOP ||
	    (number == SIGSTOP && stop.si_code == SI_TKILL && stop.si_pid == getpid()))
		number = 0;
	thread_restart_interrupted_call(tid);
	return (int)ptrace(PTRACE_DETACH, tid, NULL, number);
}

/* Any signal stops a traced thread. These are ignored by default, and debuggers pass them on. */
int thread_trap_to_tracer(const struct thread_status *thread)
{
	static const int harmless[] = { SIGURG, SIGWINCH };

	for (size_t i = 0; i < ARRAY_SIZE(harmless); i++)
		if (!(thread->blocked_signals & UINT64_C(1) << (harmless[i] - 1)))
			return signal_thread(thread, harmless[i]);
	return -1;
}
