#include "init/supervisor/detached/input.h"

#include "base/descriptor.h"
#include "proto/request.h"

struct input_writer {
	TAILQ_ENTRY(input_writer) link;
	int request_fd;
	struct buffer bytes;
	size_t written;
	bool ends_input;
};

int input_add(struct detached *detached, struct incoming_request *call,
	      const struct detached_request *request, struct vitro_error *err)
{
	struct input_writer *writer = calloc(1, sizeof(*writer));

	if (!writer ||
	    buffer_append(&writer->bytes, request->input.data, request->input.size) < 0) {
		free(writer);
		return error_no_memory(err);
	}
	writer->request_fd = take_fd(&call->request_fd);
	writer->ends_input = request->ends_input;
	TAILQ_INSERT_TAIL(&detached->writers, writer, link);
	return 0;
}

void input_watch(const struct detached *detached, struct loop *loop)
{
	const struct input_writer *writer = TAILQ_FIRST(&detached->writers);

	if (writer && (detached->input < 0 || writer->bytes.size == 0))
		loop_wake_at(loop, 0);
	else if (writer)
		loop_watch(loop, detached->input, POLLOUT);
	TAILQ_FOREACH (writer, &detached->writers, link)
		loop_watch(loop, writer->request_fd, POLLIN);
}

/* Returns 1 once all is written. */
static int write_some(struct detached *detached, struct input_writer *writer,
		      struct vitro_error *err)
{
	const size_t left = writer->bytes.size - writer->written;
	const ssize_t written =
		left > 0 ? write(detached->input, writer->bytes.data + writer->written, left) : 0;

	if (written < 0 && errno == EAGAIN)
		return 0;
	if (written < 0)
		return error_set(err, VITRO_E_IO, "the stdin of the command %d is closed",
				 detached->row.pid);
	writer->written += (size_t)written;
	if (writer->written < writer->bytes.size)
		return 0;
	if (writer->ends_input)
		close_fd(&detached->input);
	return 1;
}

void input_step(struct detached *detached, const struct loop *loop)
{
	bool has_turn = true;

	for (struct input_writer *at = TAILQ_FIRST(&detached->writers), *next; at; at = next) {
		const bool has_gone = loop_events(loop, at->request_fd);
		struct vitro_error err;
		const int status = has_turn && !has_gone ? write_some(detached, at, &err) : 0;

		next = TAILQ_NEXT(at, link);
		if (status == 0 && !has_gone) {
			has_turn = false;
			continue;
		}
		if (!has_gone)
			answer_send(at->request_fd, status, NULL, NULL, &err);
		TAILQ_REMOVE(&detached->writers, at, link);
		close_fd(&at->request_fd);
		buffer_release(&at->bytes);
		free(at);
	}
}
