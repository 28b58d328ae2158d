#include "sandbox/process/dial.h"

#include "base/descriptor.h"
#include "proto/request.h"

int control_dial(int control_fd, uint32_t port, uint64_t deadline, int *to_server, int *from_server,
		 struct vitro_error *err)
{
	AUTO_REQUEST struct request request = REQUEST_INIT;
	AUTO_CLOSE int writer = -1;
	AUTO_CLOSE int reader = -1;
	int remote[2] = { -1, -1 };
	int status;

	if (make_pipe(&remote[0], &writer) < 0 || make_pipe(&reader, &remote[1]) < 0)
		status = error_from_errno(err, "cannot make a pipe");
	else
		status = request_open(&request, control_fd, FRAME_CONNECT, number_codec, &port,
				      remote, 2, err);
	close_fds(remote, 2);
	TRY(status);
	TRY(request_answer(&request, NULL, NULL, deadline, err));
	if (to_server && from_server) {
		*to_server = take_fd(&writer);
		*from_server = take_fd(&reader);
	}
	return 0;
}
