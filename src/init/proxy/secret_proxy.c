#include "init/proxy/secret_proxy.h"

#include <fcntl.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include "base/clock.h"
#include "base/descriptor.h"
#include "init/host_program.h"
#include "proto/launch.h"
#include "proto/request.h"

pid_t secret_proxy_start(void)
{
	const struct fd_path path = path_of_fd(SECRET_PROXY_FD_PROGRAM);
	char *const argv[] = { (char *)path.text, (char *)SECRET_PROXY_NAME, NULL };
	AUTO_CLOSE int near = -1;
	AUTO_CLOSE int far = -1;
	pid_t pid;

	TRY(make_socket_pair(SOCK_SEQPACKET, &near, &far));
	pid = host_program_start(
		argv, NULL, (int[]){ -1, -1, -1, FD_SECRET_PROXY, far, FD_SECRET_PROXY_PROGRAM },
		SECRET_PROXY_FD_PROGRAM + 1);
	TRY(pid);
	close(FD_SECRET_PROXY_PROGRAM);
	return dup3(near, FD_SECRET_PROXY, O_CLOEXEC) < 0 ? -1 : pid;
}

int secret_proxy_serve(const struct handoff *handoff, int from_workload, int to_workload,
		       int server, use_recorder *record, void *context)
{
	int fds[HANDOFF_FD_COUNT] = { -1, from_workload, to_workload, server };
	AUTO_INBOX struct inbox inbox = { 0 };
	AUTO_CLOSE int control = -1;
	const int on = 1;
	struct frame frame;
	int status;

	for (size_t i = HANDOFF_FROM_WORKLOAD; i < HANDOFF_FD_COUNT; i++)
		TRY(set_nonblocking(fds[i]));
	setsockopt(server, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on));
	TRY(make_socket_pair(SOCK_STREAM, &control, &fds[HANDOFF_CONTROL]));
	status = send_with_fds(FD_SECRET_PROXY, "", 1, fds, HANDOFF_FD_COUNT);
	close_fd(&fds[HANDOFF_CONTROL]);
	TRY(status);
	TRY(frame_send(control, FRAME_CONNECT, handoff_codec, handoff));
	while (inbox_wait(&inbox, control, NEVER, &frame) == 0) {
		struct secret_use use = { 0 };

		status = frame_decode(&frame, secret_use_codec, &use) < 0 ? -1
									  : record(context, &use);
		frame_send(control, status == 0 ? FRAME_DONE : FRAME_ERROR, NULL, NULL);
	}
	return 0;
}
