#include "init/control_server.h"

#include <sys/socket.h>

#include "base/buffer.h"
#include "base/clock.h"
#include "proto/stop_reason.h"

static int add_client(struct doorway *doorway, int door)
{
	int *slot = ARRAY_ADD(doorway->doors, doorway->count);

	if (!slot) {
		close_fd(&door);
		return -1;
	}
	*slot = door;
	if (doorway->is_stopping)
		stop_reason_send(door, &doorway->farewell);
	return 0;
}

int doorway_open(struct doorway *doorway, int owner, int door, bool is_listener)
{
	*doorway = (struct doorway){ .owner = owner, .listener = is_listener ? door : -1 };
	if (door < 0)
		return 0;
	return is_listener ? set_nonblocking(door) : add_client(doorway, door);
}

void doorway_watch(const struct doorway *doorway, struct loop *loop)
{
	loop_watch(loop, doorway->owner, POLLIN);
	if (doorway->resume_at)
		loop_wake_at(loop, doorway->resume_at);
	else
		loop_watch(loop, doorway->listener, POLLIN);
	for (size_t i = 0; i < doorway->count; i++)
		loop_watch(loop, doorway->doors[i], POLLIN);
}

/*
 * Fails when the control socket has closed. A request that cannot be served is dropped, which its
 * sender sees as end of file.
 */
static int receive_request(int door, knock_handler *handle, void *context)
{
	int fds[MAX_PASSED_FDS];
	uint8_t version;
	ssize_t got = receive_with_fds(door, &version, sizeof(version), fds, MSG_DONTWAIT);

	if (fds[0] >= 0)
		handle(context, fds);
	return got == 0 || (got < 0 && errno != EAGAIN && errno != EMFILE) ? -1 : 0;
}

int doorway_step(struct doorway *doorway, const struct loop *loop, knock_handler *handle,
		 void *context)
{
	for (size_t i = doorway->count; i-- > 0;) {
		int *door = &doorway->doors[i];

		if (loop_events(loop, *door) && receive_request(*door, handle, context) < 0) {
			close_fd(door);
			*door = doorway->doors[--doorway->count];
		}
	}
	if (doorway->resume_at && clock_now() >= doorway->resume_at)
		doorway->resume_at = 0;
	if (loop_events(loop, doorway->listener)) {
		int door = accept4(doorway->listener, NULL, NULL, SOCK_CLOEXEC);

		if (door < 0 ? errno != EAGAIN : add_client(doorway, door) < 0)
			doorway->resume_at = clock_after_ms(100);
	}
	return loop_events(loop, doorway->owner) ? receive_request(doorway->owner, handle, context) : 0;
}

void doorway_announce_stop(struct doorway *doorway, const struct farewell *farewell)
{
	doorway->is_stopping = true;
	doorway->farewell = *farewell;
	for (size_t i = 0; i < doorway->count; i++)
		stop_reason_send(doorway->doors[i], farewell);
}

void doorway_close(struct doorway *doorway)
{
	close_fd(&doorway->listener);
	close_fds(doorway->doors, doorway->count);
	free(take_pointer(&doorway->doors));
	doorway->count = 0;
}
