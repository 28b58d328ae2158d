#include "signals.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "message.h"
#include "terminal.h"

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

/* Wakes the thread to leave. Its default action is none, so a stray one does no harm. */
#define SIGNAL_WAKE SIGURG

/* How long TERM and HUP give the program, and how soon a second INT means "now". */
enum { PATIENCE_MS = 2000 };

static const int forwarded[] = { SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2 };
/* The rest of those that would stop or end vitro and leave the terminal raw. */
static const int disruptive[] = { SIGTSTP, SIGALRM, SIGVTALRM, SIGPROF, SIGXCPU, SIGXFSZ,
				  SIGPIPE, SIGIO,   SIGPWR,    SIGABRT, SIGSEGV, SIGBUS,
				  SIGFPE,  SIGILL,  SIGTRAP,   SIGSYS };

struct signals {
	enum terminal_use use;
	const struct vitro_cancel *cancel;
	sigset_t watched;
	sigset_t old_mask;
	pthread_t thread;

	pthread_mutex_t lock; /* over all that follows */
	const struct vitro_process *process;
	struct terminal terminal;
	sigset_t early;	      /* to forward once there is a process */
	int64_t repeat_by_ms; /* another INT before this time cancels */
	int64_t deadline_ms;  /* when patience runs out, or 0 */
	int cause;	      /* the signal behind the deadline or the cancel */
	bool cancelled;
	bool stopping;
};

static int64_t now_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static void cancel_because(struct signals *signals, int number)
{
	signals->cause = number;
	signals->cancelled = true;
	signals->deadline_ms = signals->process ? 0 : now_ms() + PATIENCE_MS;
	vitro_cancel_fire(signals->cancel);
}

/* Returns only if that action is to stop, and then when vitro has been continued. */
static void take_default_action(struct signals *signals, int number)
{
	sigset_t only;

	terminal_restore(&signals->terminal);
	sigemptyset(&only);
	sigaddset(&only, number);
	raise(number);
	pthread_sigmask(SIG_UNBLOCK, &only, NULL);
	pthread_sigmask(SIG_BLOCK, &only, NULL);
}

static void ask_to_end(struct signals *signals, int number)
{
	int64_t now = now_ms();

	if (signals->cancelled) {
		/* Even the cancel is too slow for the caller. The sandbox ends with vitro. */
		take_default_action(signals, number);
		return;
	}
	if (!signals->process || (number == SIGINT && now < signals->repeat_by_ms)) {
		cancel_because(signals, number);
		return;
	}
	vitro_process_signal(signals->process, number);
	if (number == SIGINT) {
		signals->repeat_by_ms = now + PATIENCE_MS;
	} else if (number != SIGQUIT && !signals->deadline_ms) {
		signals->deadline_ms = now + PATIENCE_MS;
		signals->cause = number;
	}
}

static void lose_patience(struct signals *signals)
{
	/* A start-up that is busy, as with a large --copy, does not look at the token. */
	if (!signals->process)
		take_default_action(signals, signals->cause);
	cancel_because(signals, signals->cause);
}

static void follow_terminal(struct signals *signals)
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
		ask_to_end(signals, number);
		break;
	case SIGUSR1:
	case SIGUSR2:
		if (signals->process)
			vitro_process_signal(signals->process, number);
		else
			sigaddset(&signals->early, number);
		break;
	case SIGWINCH:
	case SIGCONT:
		follow_terminal(signals);
		break;
	case SIGTSTP:
		take_default_action(signals, number);
		/* An orphaned process group is never stopped, so nobody else would send this. */
		kill(getpid(), SIGCONT);
		break;
	case SIGNAL_WAKE:
		break;
	default:
		take_default_action(signals, number);
	}
}

/* Returns -1 at the deadline, and also after vitro was stopped and continued. */
static int next_signal(const sigset_t *watched, int64_t deadline_ms)
{
	if (!deadline_ms)
		return sigwaitinfo(watched, NULL);

	int64_t left = deadline_ms - now_ms();
	struct timespec wait = { 0 };

	if (left > 0)
		wait = (struct timespec){ left / 1000, left % 1000 * 1000000 };
	return sigtimedwait(watched, NULL, &wait);
}

static void *watch(void *argument)
{
	struct signals *signals = argument;

	pthread_mutex_lock(&signals->lock);
	while (!signals->stopping) {
		int64_t deadline_ms = signals->deadline_ms;

		pthread_mutex_unlock(&signals->lock);
		int number = next_signal(&signals->watched, deadline_ms);
		pthread_mutex_lock(&signals->lock);

		if (number > 0)
			handle(signals, number);
		if (signals->deadline_ms && now_ms() >= signals->deadline_ms)
			lose_patience(signals);
	}
	pthread_mutex_unlock(&signals->lock);
	return NULL;
}

/* What the caller ignores, as nohup does with HUP, stays ignored. */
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
	sigaddset(set, SIGNAL_WAKE);
	add_unless_ignored(set, forwarded, COUNT(forwarded));
	if (use != TERMINAL_NONE) {
		sigaddset(set, SIGWINCH);
		sigaddset(set, SIGCONT);
	}
	if (use == TERMINAL_RAW)
		add_unless_ignored(set, disruptive, COUNT(disruptive));
}

int signals_start(enum terminal_use use, const struct vitro_cancel *cancel,
		  struct signals **signals, struct vitro_error *err)
{
	struct signals *made = malloc(sizeof(*made));

	if (!made)
		return fail_memory(err);
	*made = (struct signals){ .use = use, .cancel = cancel, .lock = PTHREAD_MUTEX_INITIALIZER };
	sigemptyset(&made->early);
	choose_signals(use, &made->watched);
	pthread_sigmask(SIG_BLOCK, &made->watched, &made->old_mask);

	int cause = pthread_create(&made->thread, NULL, watch, made);

	if (cause) {
		pthread_sigmask(SIG_SETMASK, &made->old_mask, NULL);
		free(made);
		errno = cause;
		return fail_errno(err, "cannot start a thread to forward signals");
	}
	*signals = made;
	return 0;
}

void signals_attach(struct signals *signals, const struct vitro_process *process)
{
	pthread_mutex_lock(&signals->lock);
	signals->process = process;
	follow_terminal(signals);
	for (size_t i = 0; i < COUNT(forwarded); i++)
		if (sigismember(&signals->early, forwarded[i]))
			vitro_process_signal(process, forwarded[i]);
	pthread_mutex_unlock(&signals->lock);
}

int signals_stop(struct signals *signals)
{
	pthread_mutex_lock(&signals->lock);
	signals->stopping = true;
	pthread_kill(signals->thread, SIGNAL_WAKE);
	pthread_mutex_unlock(&signals->lock);
	pthread_join(signals->thread, NULL);

	int cause = signals->cancelled ? signals->cause : 0;

	terminal_restore(&signals->terminal);
	pthread_sigmask(SIG_SETMASK, &signals->old_mask, NULL);
	free(signals);
	return cause;
}
