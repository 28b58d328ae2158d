#include "init/supervisor/detached/followers.h"

#include <sys/param.h>

#include "base/clock.h"
#include "base/descriptor.h"
#include "proto/request.h"

struct follower {
	LIST_ENTRY(follower) link;
	int request_fd;
	struct inbox inbox;
	int cancel;
	uint64_t deadline;
	bool is_told; /* that the program has started */
	int pipes[2];
	uint64_t first[2];
	uint64_t next[2];
};

int follower_add(struct detached *detached, struct incoming_request *call,
		 const struct detached_request *request, struct vitro_error *err)
{
	struct follower *follower;

	if (set_nonblocking(call->pipes[0]) < 0 || set_nonblocking(call->pipes[1]) < 0 ||
	    !(follower = calloc(1, sizeof(*follower))))
		return error_from_errno(err, "cannot follow the command");
	follower->request_fd = take_fd(&call->request_fd);
	follower->inbox = call->inbox;
	call->inbox = (struct inbox){ 0 };
	follower->cancel = take_fd(&call->pipes[2]);
	follower->deadline = request->timeout_ms ? clock_after_ms(request->timeout_ms) : NEVER;
	for (int i = 0; i < 2; i++) {
		follower->pipes[i] = take_fd(&call->pipes[i]);
		follower->first[i] = follower->next[i] =
			request->from_start ? detached->row.first[i] : detached->row.end[i];
	}
	LIST_INSERT_HEAD(&detached->followers, follower, link);
	return 0;
}

static void drop(struct follower *follower)
{
	LIST_REMOVE(follower, link);
	close_fd(&follower->request_fd);
	close_fd(&follower->cancel);
	close_fds(follower->pipes, 2);
	inbox_release(&follower->inbox);
	free(follower);
}

static bool is_behind(const struct detached *detached, const struct follower *follower, int output)
{
	return follower->pipes[output] >= 0 && follower->next[output] < detached->row.end[output];
}

void followers_watch(const struct detached *detached, struct loop *loop)
{
	const struct follower *follower;

	LIST_FOREACH (follower, &detached->followers, link) {
		loop_watch(loop, follower->request_fd, POLLIN);
		if (!follower->is_told) {
			loop_wake_at(loop, detached->row.pid ? 0 : NEVER);
			continue;
		}
		loop_wake_at(loop, follower->deadline);
		loop_watch(loop, follower->cancel, POLLIN);
		for (int i = 0; i < 2; i++)
			if (is_behind(detached, follower, i))
				loop_watch(loop, follower->pipes[i], POLLOUT);
	}
}

static void tell_started(const struct detached *detached, struct follower *follower)
{
	struct detached_row row = detached->row;

	row.first[0] = follower->first[0];
	row.first[1] = follower->first[1];
	frame_send(follower->request_fd, FRAME_STARTED, detached_row_codec, &row);
	follower->is_told = true;
}

static void send_output(const struct detached *detached, struct follower *follower, int output)
{
	const size_t from = follower->next[output] - detached->row.first[output];
	const struct buffer *kept = &detached->kept[output];
	ssize_t written;

	if (!is_behind(detached, follower, output))
		return;
	written = write(follower->pipes[output], kept->data + from, kept->size - from);
	if (written > 0)
		follower->next[output] += (size_t)written;
	else if (errno != EAGAIN)
		close_fd(&follower->pipes[output]);
}

/* Returns false if the client has gone. */
static bool forward_frames(const struct detached *detached, struct follower *follower,
			   bool is_readable)
{
	const ssize_t got = is_readable ? inbox_fill(&follower->inbox, follower->request_fd) : 1;
	const bool is_there = got > 0 || (got < 0 && errno == EAGAIN);
	struct frame frame;
	uint32_t number;

	while (inbox_next(&follower->inbox, &frame) > 0)
		if (frame_decode(&frame, number_codec, &number) == 0)
			frame_send_number(detached->request_fd, frame.type, number);
	return is_there;
}

static void send_result(const struct detached *detached, const struct follower *follower)
{
	struct termination termination = detached->row.termination;

	termination.stdout_bytes = detached->row.end[0] - follower->first[0];
	termination.stderr_bytes = detached->row.end[1] - follower->first[1];
	answer_send(follower->request_fd, detached->failure ? -1 : 0, termination_codec,
		    &termination, detached->failure);
}

/* Returns false when the follower has had its answer, or has gone. */
static bool step(const struct detached *detached, struct follower *follower,
		 const struct loop *loop)
{
	struct vitro_error err;

	if (!forward_frames(detached, follower, loop_events(loop, follower->request_fd)))
		return false;
	if (!follower->is_told && detached->row.pid)
		tell_started(detached, follower);
	send_output(detached, follower, 0);
	send_output(detached, follower, 1);
	if (detached->row.has_ended && !is_behind(detached, follower, 0) &&
	    !is_behind(detached, follower, 1)) {
		send_result(detached, follower);
		return false;
	}
	/* Whoever starts a command learns its pid, however soon it stops following. */
	if (!follower->is_told ||
	    (!loop_events(loop, follower->cancel) && clock_now() < follower->deadline))
		return true;
	answer_send(follower->request_fd,
		    error_set(&err, VITRO_E_CANCELLED, "stopped waiting for the command %d",
			      detached->row.pid),
		    NULL, NULL, &err);
	return false;
}

void followers_step(struct detached *detached, const struct loop *loop)
{
	for (struct follower *at = LIST_FIRST(&detached->followers), *next; at; at = next) {
		next = LIST_NEXT(at, link);
		if (!step(detached, at, loop))
			drop(at);
	}
}

uint64_t followers_oldest_offset(const struct detached *detached, int output)
{
	uint64_t oldest = detached->row.end[output];
	const struct follower *follower;

	LIST_FOREACH (follower, &detached->followers, link)
		if (follower->pipes[output] >= 0)
			oldest = MIN(oldest, follower->next[output]);
	return oldest;
}
