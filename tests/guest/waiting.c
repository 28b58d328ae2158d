/* Programs that notice when they, or their children, are stopped and continued. */
#include "guest.h"

#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define EXEC_THREADS 16

static void *receive_with_timeout(void *unused)
{
	const struct timeval timeout = { .tv_sec = LONGEST_LIFE_SECONDS };
	int pair[2];
	char byte;

	(void)unused;
	if (socketpair(AF_UNIX, SOCK_STREAM, 0, pair) == 0 &&
	    setsockopt(pair[0], SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof(timeout)) == 0)
		recv(pair[0], &byte, sizeof(byte), 0);
	exit(report_errno("recv"));
}

/* Waits for input. Fails if a call is interrupted meanwhile, or if there is news of its child. */
int guest_wait_undisturbed(char **args)
{
	struct epoll_event event = { .events = EPOLLIN };
	const int epoll = epoll_create1(0);
	pthread_t thread;
	sigset_t signals;

	(void)args;
	sigemptyset(&signals);
	sigaddset(&signals, SIGCHLD);
	sigaddset(&signals, SIGCONT);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	if (fork() == 0)
		idle();
	pthread_create(&thread, NULL, receive_with_timeout, NULL);
	puts("ready");
	if (epoll_ctl(epoll, EPOLL_CTL_ADD, STDIN_FILENO, &event) < 0 ||
	    epoll_wait(epoll, &event, 1, LONGEST_LIFE_SECONDS * 1000) < 0)
		return report_errno("epoll_wait");
	sigpending(&signals);
	puts(sigisemptyset(&signals) ? "undisturbed" : "signaled");
	return EXIT_SUCCESS;
}

/* Traces a program. Like a debugger, it passes routine signals on and ends the run at any other. */
int guest_debug(char **args)
{
	const pid_t child = fork();
	int status;

	if (child == 0) {
		ptrace(PTRACE_TRACEME, 0, NULL, NULL);
		execvp(args[0], args);
		exit(report_errno("exec"));
	}
	while (waitpid(child, &status, 0) == child && WIFSTOPPED(status)) {
		const long number = WSTOPSIG(status) == SIGTRAP ? 0 : WSTOPSIG(status);

		if (number != 0 && number != SIGCHLD && number != SIGURG && number != SIGWINCH)
			kill(child, SIGKILL);
		ptrace(PTRACE_CONT, child, NULL, number);
	}
	return EXIT_FAILURE;
}

int guest_vfork(char **args)
{
	(void)args;
	if (vfork() == 0)
		idle();
	return EXIT_FAILURE;
}

static void *stay_idle(void *unused)
{
	(void)unused;
	idle();
}

static void *exec_again(void *rounds)
{
	execlp("guest", "guest", "exec-from-thread", (char *)rounds, NULL);
	exit(report_errno("exec"));
}

int guest_exec_from_thread(char **args)
{
	const long rounds = parse_number(args[0], 1000000);
	static char left[24];
	pthread_t thread;

	if (rounds == 0)
		return EXIT_SUCCESS;
	snprintf(left, sizeof(left), "%ld", rounds - 1);
	for (int i = 0; i < EXEC_THREADS; i++)
		pthread_create(&thread, NULL, stay_idle, NULL);
	pthread_create(&thread, NULL, exec_again, left);
	idle();
}
