/*
 * Bugs that kill a program without a sanitizer, at any level of optimisation. The first word of the
 * file names one, and the tests find its line by the comment on it.
 */
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

/* The store after each bug keeps it from being a tail call. */
#define BUG(name) __attribute__((noinline)) static void name(void)

static volatile int sink;
static volatile int zero;
static volatile size_t many = 48;
static char *volatile null;
static char *volatile kept;
static void (*volatile callback)(void);
static char input[256];
static sigjmp_buf recovery;

BUG(null_write)
{
	*null = 1; /* null_write */
}

BUG(null_read)
{
	sink = (unsigned char)null[8]; /* null_read */
}

__attribute__((always_inline)) static inline void store(void)
{
	null[16] = 1; /* store */
}

BUG(inlined)
{
	store(); /* inlined */
	sink++;
}

BUG(in_libc)
{
	sink = (int)strlen(null); /* in_libc */
}

BUG(in_vdso)
{
	sink = clock_gettime(CLOCK_MONOTONIC_COARSE, (struct timespec *)(null + 8)); /* in_vdso */
}

BUG(null_call)
{
	callback(); /* null_call */
	sink++;
}

BUG(divide)
{
	sink = sink / zero; /* divide */
	raise(SIGFPE);	    /* arm64 does not trap */
}

BUG(trap)
{
	__builtin_trap(); /* trap */
}

BUG(past_file)
{
	kept = mmap(NULL, 4096, PROT_READ, MAP_PRIVATE, fileno(tmpfile()), 0);
	sink = (unsigned char)*kept; /* past_file */
}

BUG(give_up)
{
	if (!zero)
		abort(); /* give_up */
}

BUG(double_free)
{
	kept = malloc(32);
	free(kept);
	free(kept); /* double_free */
	sink++;
}

BUG(bad_free)
{
	kept = calloc(1, 64);
	free(kept + 16); /* bad_free */
	sink++;
}

BUG(smash)
{
	char local[16];

	kept = local;
	memset(kept, input[6], many);
	kept = NULL;
}

BUG(recurse)
{
	if (!zero)
		recurse();
	sink++;
}

static void *work(void *unused)
{
	null[24] = 1; /* work */
	return unused;
}

BUG(in_thread)
{
	pthread_t thread;

	pthread_create(&thread, NULL, work, NULL);
	pthread_join(thread, NULL);
}

static void abort_on_signal(int number)
{
	(void)number;
	abort();
}

BUG(handled)
{
	signal(SIGSEGV, abort_on_signal);
	null[32] = 1; /* handled */
}

static void raise_again(int number)
{
	signal(number, SIG_DFL);
	raise(number);
}

BUG(raised_again)
{
	signal(SIGSEGV, raise_again);
	null[40] = 1; /* raised_again */
}

/* The rest are no bugs. They exit with 1 if they can tell that they are traced. */

static void jump_back(int number)
{
	siglongjmp(recovery, number);
}

BUG(recover)
{
	signal(SIGSEGV, jump_back);
	if (sigsetjmp(recovery, 1) == 0)
		*null = 1;
}

static int wait_for(pid_t child)
{
	int status = 0;

	waitpid(child, &status, WUNTRACED);
	return status;
}

BUG(stop_child)
{
	const pid_t child = fork();

	if (child == 0)
		_exit(raise(SIGSTOP));
	if (!WIFSTOPPED(wait_for(child)) || kill(child, SIGCONT) < 0 || wait_for(child) != 0)
		exit(1);
}

BUG(debug_child)
{
	const pid_t child = fork();

	if (child == 0)
		_exit(ptrace(PTRACE_TRACEME, 0, NULL, NULL) != 0);
	exit(wait_for(child) != 0);
}

BUG(ignore_signal)
{
	const int events = epoll_create1(0);
	struct epoll_event event;

	if (fork() == 0)
		_exit(usleep(20000));
	exit(epoll_wait(events, &event, 1, 100) != 0);
}

#define ROW(name)           \
	{                   \
#name, name \
	}
static const struct {
	const char *name;
	void (*run)(void);
} bugs[] = {
	ROW(null_write),    ROW(null_read),    ROW(inlined), ROW(in_libc),    ROW(in_vdso),
	ROW(null_call),	    ROW(divide),       ROW(trap),    ROW(past_file),  ROW(give_up),
	ROW(double_free),   ROW(bad_free),     ROW(smash),   ROW(recurse),    ROW(in_thread),
	ROW(handled),	    ROW(raised_again), ROW(recover), ROW(stop_child), ROW(debug_child),
	ROW(ignore_signal),
};

int main(int argc, char **argv)
{
	FILE *from = argc == 2 ? fopen(argv[1], "r") : NULL;

	if (!from || !fgets(input, sizeof(input), from))
		return 2;
	input[strcspn(input, " \n")] = '\0';
	for (size_t i = 0; i < sizeof(bugs) / sizeof(bugs[0]); i++)
		if (strcmp(input, bugs[i].name) == 0)
			bugs[i].run();
	return 0;
}
