#include "frontend/cli/signals.h"

#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/error.h"
#include "frontend/cli/terminal.h"

/* The grace period after SIGTERM or SIGHUP, and the window in which a second SIGINT cancels. */
enum { GRACE_S = 2 };

static const int forwarded[] = { SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2 };
/* The other signals that would stop or kill vitro and leave the terminal in raw mode. */
static const int restore_terminal_on[] = { SIGTSTP, SIGVTALRM, SIGPROF, SIGXCPU, SIGXFSZ,
					   SIGPIPE, SIGIO,     SIGPWR,	SIGABRT, SIGSEGV,
					   SIGBUS,  SIGFPE,    SIGILL,	SIGTRAP, SIGSYS };

struct signals {
	enum terminal_use use;
	const struct vitro_cancel *cancel;
	unsigned grace_s;
	sigset_t watched; /* blocked in the handler, and while the fields below are changed */

	const struct vitro_process *process;
	struct terminal terminal;
	sigset_t pending;   /* to forward once there is a process */
	uint64_t repeat_by; /* another INT before this time cancels */
	bool alarm_is_set;  /* SIGALRM means that the grace period is over */
	int cause;	    /* the signal behind the alarm or the cancel */
	atomic_int last_request;
	atomic_bool cancelled;
};

/*
 * Global because a signal handler takes no context. A thread would add a sixth to the time of an
 * exec.
 */
static struct signals *current; // NOLINT(cppcoreguidelines-avoid-non-const-global-variables)

static void set_alarm(struct signals *signals, bool on)
{
	signals->alarm_is_set = on;
	alarm(on ? signals->grace_s : 0);
}

static void cancel_because(struct signals *signals, int number)
{
	signals->cause = number;
	signals->cancelled = true;
	set_alarm(signals, !signals->process);
	vitro_cancel_fire(signals->cancel);
}

/* Returns only if the default action is to stop, and then once vitro is continued. */
static void take_default_action(struct signals *signals, int number)
{
	const struct sigaction by_default = { .sa_handler = SIG_DFL };
	struct sigaction own;
	sigset_t only;

	terminal_restore(&signals->terminal);
	sigemptyset(&only);
	sigaddset(&only, number);
	sigaction(number, &by_default, &own);
	raise(number);
	sigprocmask(SIG_UNBLOCK, &only, NULL);
	sigprocmask(SIG_BLOCK, &only, NULL);
	sigaction(number, &own, NULL);
}

static void request_termination(struct signals *signals, int number)
{
	const uint64_t now = clock_now();

	signals->last_request = number;
	if (signals->cancelled) {
		/* The caller will not wait for the cancel. The sandbox dies with vitro. */
		take_default_action(signals, number);
		return;
	}
	if (!signals->process || (number == SIGINT && now < signals->repeat_by)) {
		cancel_because(signals, number);
		return;
	}
	vitro_process_signal(signals->process, number);
	if (number == SIGINT) {
		signals->repeat_by = now + GRACE_S * SECOND;
	} else if (number != SIGQUIT && !signals->alarm_is_set) {
		set_alarm(signals, true);
		signals->cause = number;
	}
}

static void on_grace_expired(struct signals *signals)
{
	/* A busy start-up, such as a large --copy, does not check the cancel token. */
	if (!signals->process)
		take_default_action(signals, signals->cause);
	cancel_because(signals, signals->cause);
}

static void sync_terminal(struct signals *signals)
{
	if (!signals->process || signals->use == TERMINAL_NONE)
		return;
	/* `kill %1` continues a job in the background, where going raw would stop it again. */
	if (signals->use == TERMINAL_RAW && !signals->cause)
		terminal_make_raw(&signals->terminal);

	struct terminal_size size = terminal_measure();

	vitro_process_resize(signals->process, size.rows, size.columns);
}

static void handle(struct signals *signals, int number)
{
	switch (number) {
	case SIGINT:
	case SIGTERM:
	case SIGHUP:
	case SIGQUIT:
		request_termination(signals, number);
		break;
	case SIGUSR1:
	case SIGUSR2:
		if (signals->process)
			vitro_process_signal(signals->process, number);
		else
			sigaddset(&signals->pending, number);
		break;
	case SIGWINCH:
	case SIGCONT:
		sync_terminal(signals);
		break;
	case SIGTSTP:
		take_default_action(signals, number);
		/* An orphaned process group is never stopped, so nobody else would send this. */
		kill(getpid(), SIGCONT);
		break;
	case SIGALRM:
		if (signals->alarm_is_set)
			on_grace_expired(signals);
		else
			take_default_action(signals, number);
		break;
	default:
		take_default_action(signals, number);
	}
}

static void on_signal(int number)
{
	int saved = errno;

	handle(current, number);
	errno = saved;
}

/* Signals that were inherited as ignored, such as SIGHUP under nohup, stay ignored. */
static void add_unless_ignored(sigset_t *set, const int *numbers, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		struct sigaction action;

		if (sigaction(numbers[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN)
			sigaddset(set, numbers[i]);
	}
}

static void choose_signals(enum terminal_use use, sigset_t *set)
{
	sigemptyset(set);
	sigaddset(set, SIGALRM);
	add_unless_ignored(set, forwarded, ARRAY_SIZE(forwarded));
	if (use != TERMINAL_NONE) {
		sigaddset(set, SIGWINCH);
		sigaddset(set, SIGCONT);
	}
	if (use == TERMINAL_RAW)
		add_unless_ignored(set, restore_terminal_on, ARRAY_SIZE(restore_terminal_on));
}

static void install(const sigset_t *watched, void (*handler)(int))
{
	const struct sigaction action = { .sa_handler = handler,
					  .sa_mask = *watched,
					  .sa_flags = SA_RESTART };

	for (int number = 1; number < NSIG; number++)
		if (sigismember(watched, number) == 1)
			sigaction(number, &action, NULL);
}

int signals_start(enum terminal_use use, const struct vitro_cancel *cancel,
		  struct signals **signals, struct vitro_error *err)
{
	struct signals *made = malloc(sizeof(*made));

	if (!made)
		return error_no_memory(err);
	*made = (struct signals){ .use = use, .cancel = cancel, .grace_s = GRACE_S };
	sigemptyset(&made->pending);
	choose_signals(use, &made->watched);
	*signals = current = made;
	install(&made->watched, on_signal);
	sigprocmask(SIG_UNBLOCK, &made->watched, NULL);
	return 0;
}

void signals_attach(struct signals *signals, const struct vitro_process *process)
{
	sigprocmask(SIG_BLOCK, &signals->watched, NULL);
	signals->process = process;
	sync_terminal(signals);
	for (size_t i = 0; i < ARRAY_SIZE(forwarded); i++)
		if (sigismember(&signals->pending, forwarded[i]))
			vitro_process_signal(process, forwarded[i]);
	sigprocmask(SIG_UNBLOCK, &signals->watched, NULL);
}

void signals_set_grace(struct signals *signals, unsigned seconds)
{
	signals->grace_s = seconds;
}

bool signals_have_cancelled(const struct signals *signals)
{
	return signals->cancelled;
}

int signals_last_request(const struct signals *signals)
{
	return signals->last_request;
}

int signals_stop(struct signals *signals)
{
	const sigset_t watched = signals->watched;

	sigprocmask(SIG_BLOCK, &watched, NULL);

	int cause = signals->cancelled ? signals->cause : 0;

	set_alarm(signals, false);
	terminal_restore(&signals->terminal);
	install(&watched, SIG_DFL);
	current = NULL;
	free(signals);
	sigprocmask(SIG_UNBLOCK, &watched, NULL);
	return cause;
}
