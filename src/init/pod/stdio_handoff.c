#include "init/pod/stdio_handoff.h"

#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "base/clock.h"
#include "base/descriptor.h"
#include "base/io.h"

/* A pod whose client has died before it came ends after this long. */
#define CLIENT_MS 300000
#define DOORSTEP_MS 10000

/* Abstract, so it needs no writable directory. It has gone before any workload starts. */
static const struct sockaddr_un doorstep = { AF_UNIX, "\0vitro-porter" };

static pid_t take_stream(int listener, uint64_t deadline)
{
	AUTO_CLOSE int porter = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
	struct ucred peer = { 0 };
	socklen_t size = sizeof(peer);
	int fds[MAX_PASSED_FDS];
	bool is_taken;
	char byte;

	/* Another container of the pod shares the address, and has no pid here. */
	if (porter < 0 || getsockopt(porter, SOL_SOCKET, SO_PEERCRED, &peer, &size) < 0 ||
	    peer.pid <= 0 || peer.uid != geteuid() || wait_for_fd(porter, POLLIN, deadline) < 0 ||
	    receive_with_fds(porter, &byte, sizeof(byte), fds, 0) <= 0)
		return 0;
	is_taken = dup2(fds[0], STDIN_FILENO) >= 0 && dup2(fds[1], STDOUT_FILENO) >= 0;
	/* Never used, and never closed: containerd ends stdin when stderr ends. */
	take_fd(&fds[2]);
	close_fds(fds, MAX_PASSED_FDS);
	return is_taken ? peer.pid : -1;
}

pid_t porter_await(void)
{
	AUTO_CLOSE int listener = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
	const uint64_t deadline = clock_after_ms(CLIENT_MS);
	pid_t porter = 0;

	TRY(listener);
	TRY(bind(listener, (const struct sockaddr *)&doorstep, sizeof(doorstep)));
	TRY(listen(listener, 4));
	while (porter == 0 && wait_for_fd(listener, POLLIN, deadline) == 0)
		porter = take_stream(listener, deadline);
	return porter > 0 ? porter : -1;
}

static int hand_over(void)
{
	const uint64_t deadline = clock_after_ms(DOORSTEP_MS);
	AUTO_CLOSE int door = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);

	TRY(door);
	while (connect(door, (const struct sockaddr *)&doorstep, sizeof(doorstep)) < 0) {
		if (clock_now() >= deadline)
			return -1;
		clock_sleep(5 * MILLISECOND);
	}
	return send_with_fds(door, "", 1,
			     (const int[]){ STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO }, 3);
}

int porter_main(void)
{
	sigset_t all;

	sigfillset(&all);
	if (prctl(PR_SET_DUMPABLE, 0) < 0 || sigprocmask(SIG_SETMASK, &all, NULL) < 0 ||
	    hand_over() < 0) {
		perror("the pod's first process takes no stream");
		return EXIT_FAILURE;
	}
	/* A runtime may end the stream with this process, so it stays, with nothing to steal. */
	close_other_fds(NULL, 0);
	for (;;)
		pause();
}
