#include "proto/request.h"

#include <sys/socket.h>

#include "base/clock.h"
#include "base/descriptor.h"
#include "proto/stop_reason.h"

/* The timeout for requests that only look something up. */
#define QUERY_TIMEOUT_MS 120000

void error_codec(struct wire *wire, void *error)
{
	struct vitro_error *err = error;

	wire_i32(wire, (int32_t *)&err->code);
	wire_i32(wire, &err->cause);
	wire_text(wire, err->message, sizeof(err->message));
	wire_text(wire, err->hint, sizeof(err->hint));
	wire_u32(wire, (uint32_t *)&err->fault);
	wire_u32(wire, (uint32_t *)&err->client_error);
}

void strlist_codec(struct wire *wire, void *list)
{
	wire_strlist(wire, list);
}

void size_codec(struct wire *wire, void *size)
{
	wire_u64(wire, size);
}

int request_open(struct request *request, int control_fd, enum frame_type type, wire_codec *codec,
		 const void *body, const int *pipes, size_t pipe_count, struct vitro_error *err)
{
	int fds[MAX_PASSED_FDS];
	int status;

	if (make_socket_pair(SOCK_STREAM, &request->request_fd, &fds[0]) < 0)
		return error_from_errno(err, "cannot make a socket");
	request->has_control_fd = true;
	request->control_fd = control_fd;
	for (size_t i = 0; i < pipe_count; i++)
		fds[i + 1] = pipes[i];
	/* An empty message would look like end of file. */
	status = send_with_fds(control_fd, "", 1, fds, pipe_count + 1);
	close_fd(&fds[0]);
	if (status == 0 && frame_send(request->request_fd, type, codec, body) == 0)
		return 0;
	if (errno == EPIPE || errno == ECONNRESET || errno == ENOTCONN || errno == EBADF) {
		TRY(check_not_stopped(control_fd, err));
		return error_set(err, VITRO_E_NOT_RUNNING, "the sandbox is not running");
	}
	if (errno == E2BIG)
		return error_set(err, VITRO_E_TOO_LARGE, "the request is larger than %u MiB",
				 FRAME_MAX_BODY >> 20);
	return error_with_errno(err, VITRO_E_TRANSPORT, "cannot reach the sandbox");
}

int request_open_connection(struct request *request, int control_fd, enum frame_type type,
			    const uint32_t *port, int *to_sandbox, int *from_sandbox,
			    struct vitro_error *err)
{
	AUTO_CLOSE int far_reader = -1, far_writer = -1;

	if (make_pipe(&far_reader, to_sandbox) < 0 || make_pipe(from_sandbox, &far_writer) < 0)
		return error_from_errno(err, "cannot make a pipe");
	return request_open(request, control_fd, type, port ? number_codec : NULL, port,
			    (const int[]){ far_reader, far_writer }, 2, err);
}

int request_answer(struct request *request, wire_codec *codec, void *answer, uint64_t deadline,
		   struct vitro_error *err)
{
	struct frame frame;

	if (inbox_wait(&request->inbox, request->request_fd, deadline, &frame) == 0)
		return answer_decode(&frame, codec, answer, err);
	if (errno != EPIPE)
		return error_with_errno(err, VITRO_E_TRANSPORT, "no answer from the sandbox");
	if (request->has_control_fd)
		TRY(check_not_stopped(request->control_fd, err));
	return error_set(err, VITRO_E_TRANSPORT, "the sandbox ended before it answered");
}

void request_close(struct request *request)
{
	close_fd(&request->request_fd);
	inbox_release(&request->inbox);
}

int request_simple(int control_fd, enum frame_type type, wire_codec *codec, void *answer,
		   struct vitro_error *err)
{
	AUTO_REQUEST struct request request = REQUEST_INIT;

	TRY(request_open(&request, control_fd, type, NULL, NULL, NULL, 0, err));
	return request_answer(&request, codec, answer, clock_after_ms(QUERY_TIMEOUT_MS), err);
}

int answer_decode(const struct frame *frame, wire_codec *codec, void *answer,
		  struct vitro_error *err)
{
	struct vitro_error sent = { 0 };

	if (frame->type == FRAME_DONE && frame_decode(frame, codec, answer) == 0)
		return 0;
	if (frame->type != FRAME_ERROR || frame_decode(frame, error_codec, &sent) < 0 ||
	    sent.code >= 0 || sent.code < VITRO_E_NO_SUCH_COMMAND)
		return error_set(err, VITRO_E_TRANSPORT, "the sandbox sent a malformed response");
	return error_copy(err, &sent);
}

void answer_send(int request_fd, int status, wire_codec *codec, const void *answer,
		 const struct vitro_error *err)
{
	if (status < 0)
		frame_send(request_fd, FRAME_ERROR, error_codec, err);
	else
		frame_send(request_fd, FRAME_DONE, codec, answer);
}
