#include "base/io.h"

#include <fcntl.h>
#include <poll.h>
#include <string.h>

#include "base/clock.h"

int wait_for_fd(int fd, short events, uint64_t deadline)
{
	struct pollfd watch = { .fd = fd, .events = events };
	int ready;

	do {
		struct timespec left = clock_until(deadline);

		ready = ppoll(&watch, 1, deadline == NEVER ? NULL : &left, NULL);
	} while (ready < 0 && errno == EINTR);
	if (ready == 0)
		errno = ETIMEDOUT;
	return ready > 0 ? 0 : -1;
}

int wait_for_input(int fd, int stop_fd)
{
	struct pollfd watches[] = { { .fd = fd, .events = POLLIN },
				    { .fd = stop_fd, .events = POLLIN } };

	if (TEMP_FAILURE_RETRY(poll(watches, ARRAY_SIZE(watches), -1)) < 0)
		return -1;
	errno = ECANCELED;
	return watches[1].revents ? -1 : 0;
}

void discard_input(int fd, uint64_t deadline)
{
	char bytes[1 << 16];

	while (fd >= 0 && clock_now() < deadline && wait_for_fd(fd, POLLIN, deadline) == 0 &&
	       read(fd, bytes, sizeof(bytes)) > 0)
		continue;
}

static bool may_retry(int fd, short events)
{
	return errno == EINTR || (errno == EAGAIN && wait_for_fd(fd, events, NEVER) == 0);
}

int write_all(int fd, const void *bytes, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t written = write(fd, (const char *)bytes + done, size - done);

		if (written >= 0)
			done += (size_t)written;
		else if (!may_retry(fd, POLLOUT))
			return -1;
	}
	return 0;
}

ssize_t read_full(int fd, void *bytes, size_t size)
{
	size_t done = 0;

	while (done < size) {
		ssize_t got = read(fd, (char *)bytes + done, size - done);

		if (got == 0)
			break;
		if (got > 0)
			done += (size_t)got;
		else if (!may_retry(fd, POLLIN))
			return -1;
	}
	return (ssize_t)done;
}

ssize_t read_append(int fd, size_t size, struct buffer *out)
{
	ssize_t got;

	TRY(buffer_reserve(out, size));
	got = TEMP_FAILURE_RETRY(read(fd, out->data + out->size, size));
	if (got > 0)
		buffer_resize(out, out->size + (size_t)got);
	return got;
}

int read_to_end(int fd, size_t limit, struct buffer *out)
{
	size_t start = out->size;

	for (;;) {
		size_t room;
		ssize_t got;

		TRY(buffer_reserve(out, 4096));
		room = out->capacity - out->size - 1;
		got = read_full(fd, out->data + out->size, room);
		if (got < 0)
			return -1;
		buffer_resize(out, out->size + (size_t)got);
		if (out->size - start > limit) {
			errno = EFBIG;
			return -1;
		}
		if ((size_t)got < room)
			return 0;
	}
}

int read_file(int dir, const char *path, size_t limit, struct buffer *out)
{
	AUTO_CLOSE int fd = openat(dir, path, O_RDONLY | O_CLOEXEC | O_NOCTTY);

	return fd < 0 ? -1 : read_to_end(fd, limit, out);
}

ssize_t read_text(int dir, const char *path, char *text, size_t size)
{
	AUTO_CLOSE int fd = openat(dir, path, O_RDONLY | O_CLOEXEC);
	ssize_t got = fd < 0 ? -1 : read(fd, text, size - 1);

	text[got < 0 ? 0 : got] = '\0';
	return got;
}

int write_text(int dir, const char *path, const char *text)
{
	AUTO_CLOSE int fd = openat(dir, path, O_WRONLY | O_CLOEXEC);

	return fd < 0 ? -1 : write_all(fd, text, strlen(text));
}

int64_t text_number(const char *text, const char *key)
{
	size_t length = strlen(key);
	const char *line = text;

	while (strncmp(line, key, length) != 0) {
		line = strchr(line, '\n');
		if (!line++)
			return -1;
	}
	line += length + strspn(line + length, " \t");
	return *line >= '0' && *line <= '9' ? strtoll(line, NULL, 10) : -1;
}

int64_t read_number(int dir, const char *path, const char *key)
{
	char text[4096];

	return read_text(dir, path, text, sizeof(text)) < 0 ? -1 : text_number(text, key);
}
