/*
 * Traces the processes of one command, to save the state of a thread that dies of a fault. A core
 * dump could not be used: the host decides where those go.
 *
 * A thread stops only for a signal, a fork, an exec and its exit, and gets every signal unchanged.
 * If the workload wants to trace one itself, as LeakSanitizer does, the supervisor detaches first.
 */
#pragma once

#include "init/supervisor/notify/task.h"
#include "init/supervisor/trace/thread_state.h"

struct command;
struct shared_page;
struct supervisor;

struct tracer {
	pid_t program;		 /* 0 if nothing is traced */
	struct delivery handled; /* the last fault signal that had a handler */
	struct fault_state fault;
	struct held_stop *held; /* during a freeze */
	size_t held_count;
	struct waiting_attach *attaches;
	size_t attach_count;
};

/* Called by the command's process just before its exec. */
void tracer_await(struct shared_page *shared_page);

/* Takes a stop that wait() has reported, and returns whether it was the tracer's. */
bool tracer_claim_stop(struct supervisor *sup, pid_t tid, int status);
/* Takes an exit that wait() has reported. */
void tracer_reaped(struct supervisor *sup, pid_t tid);
/* Stops a traced thread for a freeze. tracer_step() resumes it after the thaw. */
void tracer_interrupt(const struct supervisor *sup, pid_t tid);
void tracer_step(struct supervisor *sup);

/* Handles a ptrace() call of the workload, as the functions of notify/handlers.h do. */
int tracer_decide(struct supervisor *sup, struct command *command, const struct task *task);
