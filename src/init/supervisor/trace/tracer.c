#include "init/supervisor/trace/tracer.h"

#include <string.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include "init/supervisor/exec/command.h"
#include "init/supervisor/notify/handlers.h"
#include "init/supervisor/notify/install_filter.h"
#include "init/supervisor/state.h"

#define OPTIONS                                                                                \
	(PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_TRACEEXEC | \
	 PTRACE_O_TRACEEXIT)
/* The kernel restarts a call with this result, once it has dealt with what is pending. */
#define ERESTARTNOINTR 513
#define MAX_WAITING_ATTACHES 256

struct held_stop {
	pid_t tid;
	int status;
};

/* A thread that the workload wants to trace, and that has not stopped yet. */
struct waiting_attach {
	pid_t tid;
	struct command *command; /* NULL if the call has been answered */
	struct seccomp_notif notification;
};

/*
 * Without CAP_SYS_PTRACE only a dumpable process can be seized. The exec would make it so anyway,
 * and the sandbox has no workload yet that could attach first.
 */
void tracer_await(struct shared_page *shared_page)
{
	shared_page->awaits_tracer = true;
	prctl(PR_SET_DUMPABLE, 1);
	raise(SIGSTOP);
}

static bool start_tracing(struct supervisor *sup, pid_t pid)
{
	struct thread_status thread;
	struct command *command;

	LIST_FOREACH (command, &sup->commands, link) {
		if (command->child.pid != pid || !command->shared_page ||
		    !command->shared_page->awaits_tracer)
			continue;
		command->shared_page->awaits_tracer = false;
		command->is_traced =
			thread_read_status(pid, &thread) && thread_trace(&thread, OPTIONS) == 0;
		sup->tracer.program = command->is_traced ? pid : 0;
		kill(pid, SIGCONT);
		return true;
	}
	return false;
}

static bool was_sent(const siginfo_t *info)
{
	return info->si_code <= 0;
}

/*
 * The first fault is the likeliest cause of the others. But the program's own counts for more,
 * unless it only repeats its child's signal, as timeout(1) does.
 */
static bool replaces_fault(const struct tracer *tracer, pid_t process, const siginfo_t *info)
{
	const struct fault_state *kept = &tracer->fault;

	return !kept->signal || (kept->is_child && process == tracer->program &&
				 !(was_sent(info) && info->si_signo == kept->signal));
}

static void save_fault(struct tracer *tracer, const struct thread_status *thread, int number,
		       const struct delivery *first, int cause)
{
	struct fault_state *fault = &tracer->fault;

	fault_state_release(fault);
	*fault = (struct fault_state){ .signal = number,
				       .first_signal = first->info.si_signo,
				       .is_child = thread->tgid != tracer->program };
	clock_gettime(CLOCK_REALTIME, &fault->time);
	fault->cause = cause ? cause : thread_state_save(thread, first, fault) < 0 ? errno : 0;
}

static void inspect_signal(struct tracer *tracer, struct delivery *now)
{
	const int number = now->info.si_signo;
	const struct delivery *first = now;
	struct thread_status thread;
	int cause;

	if (!thread_read_status(now->tid, &thread) ||
	    !replaces_fault(tracer, thread.tgid, &now->info))
		return;
	cause = delivery_read_registers(now) < 0 ? errno : 0;
	/* A handler that prints a message and aborts would otherwise be the site of every crash. */
	if (!cause && was_sent(&now->info) && delivery_is_nested(&thread, now, &tracer->handled))
		first = &tracer->handled;
	if (!thread.has_signal_sets || thread.handled_signals & UINT64_C(1) << (number - 1)) {
		if (first == now)
			tracer->handled = *now;
		return;
	}
	save_fault(tracer, &thread, number, first, cause);
}

/* Where /proc does not say which signals have handlers, only the exit shows that one was fatal. */
static void inspect_exit(struct tracer *tracer, pid_t tid)
{
	struct thread_status thread;
	unsigned long status;

	if (tid == tracer->handled.tid && thread_read_status(tid, &thread) &&
	    !thread.has_signal_sets && ptrace(PTRACE_GETEVENTMSG, tid, NULL, &status) == 0 &&
	    WIFSIGNALED(status) && is_fault_signal(WTERMSIG(status)) &&
	    replaces_fault(tracer, thread.tgid, &tracer->handled.info))
		save_fault(tracer, &thread, WTERMSIG(status), &tracer->handled, 0);
}

static bool is_wanted_by_workload(const struct tracer *tracer, pid_t tid)
{
	for (size_t i = 0; i < tracer->attach_count; i++)
		if (tracer->attaches[i].tid == tid)
			return true;
	return false;
}

static void answer_attaches(struct tracer *tracer, pid_t tid)
{
	for (size_t i = tracer->attach_count; i-- > 0;) {
		struct waiting_attach *attach = &tracer->attaches[i];

		if (attach->tid != tid)
			continue;
		if (attach->command) {
			listener_answer(attach->command, &attach->notification, CALL_CONTINUES);
			attach->command->listener.deferred_count--;
		}
		*attach = tracer->attaches[--tracer->attach_count];
	}
}

static void resume(struct tracer *tracer, pid_t tid, int status)
{
	const int event = status >> 16;
	const long number = event ? 0 : WSTOPSIG(status);
	const bool is_group_stop = event == PTRACE_EVENT_STOP && WSTOPSIG(status) != SIGTRAP;

	/* A signal that is ignored interrupts the calls of a traced thread, and of no other. */
	if (number || (event == PTRACE_EVENT_STOP && !is_group_stop))
		thread_restart_interrupted_call(tid);
	/* After a detach, wait() reports the exit only to the parent, which counts its CPU time. */
	if (event == PTRACE_EVENT_EXIT || is_wanted_by_workload(tracer, tid)) {
		ptrace(PTRACE_DETACH, tid, NULL, number);
		answer_attaches(tracer, tid);
	} else if (!is_group_stop || ptrace(PTRACE_LISTEN, tid, NULL, NULL) < 0) {
		ptrace(PTRACE_CONT, tid, NULL, number);
	}
}

bool tracer_claim_stop(struct supervisor *sup, pid_t tid, int status)
{
	struct tracer *tracer = &sup->tracer;
	struct delivery delivery = { .tid = tid };
	struct held_stop *held = NULL;

	if (!tracer->program)
		return start_tracing(sup, tid);
	if (freeze_has_seized(sup, tid) || ptrace(PTRACE_GETSIGINFO, tid, NULL, &delivery.info) < 0)
		return false;
	if (status >> 16 == 0 && is_fault_signal(WSTOPSIG(status)))
		inspect_signal(tracer, &delivery);
	if (status >> 16 == PTRACE_EVENT_EXIT)
		inspect_exit(tracer, tid);
	if (freeze_is_on(sup) && status >> 16 != PTRACE_EVENT_EXIT)
		held = ARRAY_ADD(tracer->held, tracer->held_count);
	if (held)
		*held = (struct held_stop){ tid, status };
	else
		resume(tracer, tid, status);
	return true;
}

void tracer_reaped(struct supervisor *sup, pid_t tid)
{
	answer_attaches(&sup->tracer, tid);
}

void tracer_interrupt(const struct supervisor *sup, pid_t tid)
{
	if (sup->tracer.program)
		ptrace(PTRACE_INTERRUPT, tid, NULL, NULL);
}

void tracer_step(struct supervisor *sup)
{
	struct tracer *tracer = &sup->tracer;

	while (tracer->held_count > 0 && !freeze_is_on(sup)) {
		const struct held_stop *held = &tracer->held[--tracer->held_count];

		resume(tracer, held->tid, held->status);
	}
}

/*
 * Only a stopped thread can be detached, so the call waits for that. If the caller is that thread,
 * it cannot stop while it waits. It is made to repeat the call after the stop instead.
 */
int tracer_decide(struct supervisor *sup, struct command *command, const struct task *task)
{
	const uint64_t request = task_argument(task, 0);
	const pid_t caller = (pid_t)task->notification->pid;
	const pid_t tid = request == PTRACE_TRACEME ? caller : (pid_t)task_argument(task, 1);
	struct tracer *tracer = &sup->tracer;
	struct waiting_attach *attach;

	if ((request != PTRACE_TRACEME && request != PTRACE_ATTACH && request != PTRACE_SEIZE) ||
	    !tracer->program || tracer->attach_count == MAX_WAITING_ATTACHES ||
	    ptrace(PTRACE_INTERRUPT, tid, NULL, NULL) < 0 ||
	    !(attach = ARRAY_ADD(tracer->attaches, tracer->attach_count)))
		return CALL_CONTINUES;
	attach->tid = tid;
	if (tid == caller)
		return ERESTARTNOINTR;
	attach->command = command;
	attach->notification = *task->notification;
	command->listener.deferred_count++;
	return CALL_IS_HELD;
}
