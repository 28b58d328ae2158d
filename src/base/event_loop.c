#include "base/event_loop.h"

#include <string.h>

#include "base/clock.h"

void loop_release(struct loop *loop)
{
	free(loop->watches);
	free(loop->places);
	*loop = (struct loop){ 0 };
}

void loop_begin(struct loop *loop)
{
	loop->count = 0;
	loop->deadline = NEVER;
	loop->failed = false;
}

static struct pollfd *find(const struct loop *loop, int fd)
{
	unsigned place;

	if (fd < 0 || (size_t)fd >= loop->place_count)
		return NULL;
	place = loop->places[fd];
	return place < loop->count && loop->watches[place].fd == fd ? &loop->watches[place] : NULL;
}

static int reserve_watch(struct loop *loop, size_t fd)
{
	if (fd >= loop->place_count) {
		size_t count = 2 * fd + 32;
		unsigned *places = reallocarray(loop->places, count, sizeof(*places));

		if (!places)
			return -1;
		memset(places + loop->place_count, 0,
		       (count - loop->place_count) * sizeof(*places));
		loop->places = places;
		loop->place_count = count;
	}
	if (loop->count == loop->capacity) {
		size_t capacity = 2 * loop->capacity + 16;
		struct pollfd *watches = reallocarray(loop->watches, capacity, sizeof(*watches));

		if (!watches)
			return -1;
		loop->watches = watches;
		loop->capacity = capacity;
	}
	return 0;
}

void loop_watch(struct loop *loop, int fd, short events)
{
	struct pollfd *watch = find(loop, fd);

	if (fd < 0)
		return;
	if (watch) {
		watch->events = (short)(watch->events | events);
	} else if (reserve_watch(loop, (size_t)fd) < 0) {
		loop->failed = true;
	} else {
		loop->places[fd] = (unsigned)loop->count;
		loop->watches[loop->count++] = (struct pollfd){ .fd = fd, .events = events };
	}
}

void loop_wake_at(struct loop *loop, uint64_t deadline)
{
	if (deadline < loop->deadline)
		loop->deadline = deadline;
}

int loop_wait(struct loop *loop)
{
	struct timespec left = clock_until(loop->deadline);

	if (loop->failed) {
		errno = ENOMEM;
		return -1;
	}
	if (ppoll(loop->watches, loop->count, loop->deadline == NEVER ? NULL : &left, NULL) < 0 &&
	    errno != EINTR)
		return -1;
	return 0;
}

int loop_events(const struct loop *loop, int fd)
{
	const struct pollfd *watch = find(loop, fd);

	return watch ? watch->revents : 0;
}

bool loop_had_events(const struct loop *loop)
{
	for (size_t i = 0; i < loop->count; i++)
		if (loop->watches[i].revents)
			return true;
	return false;
}
