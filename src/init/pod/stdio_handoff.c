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
#define CONNECT_MS 10000

/*
 * The socket is abstract, so it needs no writable directory. It is closed before any workload
 * starts.
 */
static const struct sockaddr_un handoff_address = { AF_UNIX, "\0vitro-stdio-handoff" };

static pid_t take_stream(int listener, uint64_t deadline)
{
	AUTO_CLOSE int fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
	struct ucred peer = { 0 };
	socklen_t size = sizeof(peer);
	int fds[MAX_PASSED_FDS];
	bool is_taken;
	char byte;

	/* Another container of the pod shares the address, and has no pid here. */
	if (fd < 0 || getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) < 0 || peer.pid <= 0 ||
	    peer.uid != geteuid() || wait_for_fd(fd, POLLIN, deadline) < 0 ||
	    receive_with_fds(fd, &byte, sizeof(byte), fds, 0) <= 0)
		return 0;
	is_taken = dup2(fds[0], STDIN_FILENO) >= 0 && dup2(fds[1], STDOUT_FILENO) >= 0;
	/* stderr is never used, but must stay open: containerd closes stdin when stderr closes. */
	take_fd(&fds[2]);
	close_fds(fds, MAX_PASSED_FDS);
	return is_taken ? peer.pid : -1;
}

pid_t stdio_handoff_await(void)
{
	AUTO_CLOSE int listener = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
	const uint64_t deadline = clock_after_ms(CLIENT_MS);
	pid_t handoff_pid = 0;

	TRY(listener);
	TRY(bind(listener, (const struct sockaddr *)&handoff_address, sizeof(handoff_address)));
	TRY(listen(listener, 4));
	while (handoff_pid == 0 && wait_for_fd(listener, POLLIN, deadline) == 0)
		handoff_pid = take_stream(listener, deadline);
	return handoff_pid > 0 ? handoff_pid : -1;
}

static int hand_over(void)
{
	const uint64_t deadline = clock_after_ms(CONNECT_MS);
	AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);

	TRY(fd);
	while (connect(fd, (const struct sockaddr *)&handoff_address, sizeof(handoff_address)) <
	       0) {
		if (clock_now() >= deadline)
			return -1;
		clock_sleep(5 * MILLISECOND);
	}
	return send_with_fds(fd, "", 1, (const int[]){ STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO },
			     3);
}

int stdio_handoff_main(void)
{
	sigset_t all;

	sigfillset(&all);
	if (prctl(PR_SET_DUMPABLE, 0) < 0 || sigprocmask(SIG_SETMASK, &all, NULL) < 0 ||
	    hand_over() < 0) {
		perror("cannot pass the stream to the pod's PID 1");
		return EXIT_FAILURE;
	}
	/*
	 * A runtime may close the stream when this process exits, so it stays alive, with no
	 * descriptors to steal.
	 */
	close_other_fds(NULL, 0);
	for (;;)
		pause();
}
