#include "sandbox/process/dial.h"

#include "proto/request.h"

int control_dial(int control_fd, uint32_t port, uint64_t deadline, int *to_server, int *from_server,
		 struct vitro_error *err)
{
	AUTO_REQUEST struct request request = REQUEST_INIT;
	AUTO_CLOSE int writer = -1;
	AUTO_CLOSE int reader = -1;

	TRY(request_open_connection(&request, control_fd, FRAME_CONNECT, &port, &writer, &reader,
				    err));
	TRY(request_answer(&request, NULL, NULL, deadline, err));
	if (to_server && from_server) {
		*to_server = take_fd(&writer);
		*from_server = take_fd(&reader);
	}
	return 0;
}
