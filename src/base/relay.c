#include "base/relay.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "base/descriptor.h"

#define CHUNK (64U << 10)
/* Large pipes count against a small per-user quota, so only a busy stream gets them. */
#define BUSY_AFTER (1U << 20)
#define BUSY_PIPE (1U << 20)
/* This is more than the kernel buffers for a terminal. */
#define TERMINAL_BACKLOG (256U << 10)

void relay_start(struct relay *relay, int source, int sink, relay_tap *tap, void *context)
{
	buffer_release(&relay->held);
	*relay = (struct relay){
		.state = RELAY_FLOWING,
		.source = source,
		.sink = sink,
		.limit = UINT64_MAX,
		.tap = tap,
		.context = context,
	};
}

int relay_start_bytes(struct relay *relay, const void *bytes, size_t size, int sink)
{
	relay_start(relay, -1, sink, NULL, NULL);
	relay->limit = 0;
	relay->method = RELAY_WRITE;
	relay->sink_is_full = true;
	return buffer_append(&relay->held, bytes, size);
}

void relay_release(struct relay *relay)
{
	buffer_release(&relay->held);
	relay->state = RELAY_IDLE;
}

static bool is_nonblocking(int fd)
{
	int flags = fcntl(fd, F_GETFL);

	return flags >= 0 && (flags & O_NONBLOCK);
}

static bool never_waits(int fd, const struct stat *st)
{
	return S_ISFIFO(st->st_mode) || (S_ISSOCK(st->st_mode) && is_nonblocking(fd));
}

/*
 * splice() is never used to write a file, because it does not lock a shared file offset. Nor is it
 * used with a blocking socket, on which it would wait.
 */
static void choose_method(struct relay *relay)
{
	struct stat from;
	struct stat to;

	relay->method = RELAY_WRITE;
	if (relay->sink < 0 || fstat(relay->source, &from) < 0 || fstat(relay->sink, &to) < 0)
		return;
	if (!relay->tap &&
	    ((S_ISFIFO(from.st_mode) && (is_null_device(&to) || never_waits(relay->sink, &to))) ||
	     (S_ISFIFO(to.st_mode) && never_waits(relay->source, &from))))
		relay->splicing = SPLICE_BULK;
	if (!relay->tap && S_ISREG(from.st_mode) && S_ISFIFO(to.st_mode))
		relay->splicing = SPLICE_ALL;
	if (S_ISSOCK(to.st_mode))
		relay->method = RELAY_SEND;
	else if (!S_ISREG(to.st_mode) && !is_null_device(&to) && !is_nonblocking(relay->sink))
		relay->method = RELAY_TRICKLE;
}

/* Each splice uses one of a pipe's 16 slots however little it moves, but writes share slots. */
static bool should_splice(const struct relay *relay)
{
	int waiting = 0;

	if (relay->held.size > 0 || relay->splicing != SPLICE_BULK)
		return relay->held.size == 0 && relay->splicing == SPLICE_ALL;
	return ioctl(relay->source, FIONREAD, &waiting) == 0 && waiting >= PIPE_BUF;
}

static void fail(struct relay *relay, enum relay_state state)
{
	relay->cause = errno;
	relay->met_reset |= errno == ECONNRESET;
	relay->state = state == RELAY_WRITE_FAILED && (errno == EPIPE || errno == ECONNRESET)
			       ? RELAY_SINK_GONE
			       : state;
}

static size_t next_size(const struct relay *relay, size_t most)
{
	return relay->limit - relay->taken < most ? (size_t)(relay->limit - relay->taken) : most;
}

static void splice_some(struct relay *relay)
{
	ssize_t moved = splice(relay->source, NULL, relay->sink, NULL, next_size(relay, BUSY_PIPE),
			       SPLICE_F_NONBLOCK);

	if (moved > 0) {
		relay->taken += (size_t)moved;
		relay->sink_is_full = false;
	} else if (moved == 0) {
		relay->limit = relay->taken;
	} else if (errno == EAGAIN) {
		relay->sink_is_full = true;
	} else if (errno == EPIPE) {
		relay->state = RELAY_SINK_GONE;
	} else if (errno != EINTR) {
		/* Fall back to read() and write(), which either work or show which side failed. */
		relay->met_reset |= errno == ECONNRESET;
		relay->splicing = SPLICE_NEVER;
		relay->sink_is_full = false;
	}
}

/* Returns whether any bytes were read. */
static bool read_some(struct relay *relay)
{
	struct buffer *held = &relay->held;
	size_t size = next_size(relay, CHUNK);
	ssize_t got = buffer_reserve(held, size);

	if (got == 0)
		got = read(relay->source, held->data + held->size, size);
	if (got > 0) {
		if (relay->tap)
			relay->tap(relay->context, held->data + held->size, (size_t)got);
		if (relay->sink >= 0)
			buffer_resize(held, held->size + (size_t)got);
		relay->taken += (size_t)got;
	} else if (got == 0 || (errno == EIO && isatty(relay->source))) {
		relay->limit = relay->taken;
	} else if (errno != EAGAIN && errno != EINTR) {
		fail(relay, RELAY_READ_FAILED);
	}
	return got > 0;
}

static void write_some(struct relay *relay)
{
	const char *bytes = relay->held.data + relay->delivered;
	size_t size = relay->held.size - relay->delivered;
	ssize_t written;

	/* A blocking pipe that polls as writable is only guaranteed to accept this much. */
	if (relay->method == RELAY_TRICKLE && size > PIPE_BUF)
		size = PIPE_BUF;
	if (relay->method == RELAY_SEND)
		written = send(relay->sink, bytes, size, MSG_DONTWAIT | MSG_NOSIGNAL);
	else
		written = write(relay->sink, bytes, size);
	if (written >= 0)
		relay->delivered += (size_t)written;
	else if (errno != EAGAIN && errno != EINTR)
		fail(relay, RELAY_WRITE_FAILED);
	if (relay->delivered == relay->held.size) {
		buffer_resize(&relay->held, 0);
		relay->delivered = 0;
	}
}

static void copy_some(struct relay *relay)
{
	if (!relay->sink_is_full)
		read_some(relay);
	if (relay->held.size > 0 && (relay->sink_is_full || relay->method != RELAY_TRICKLE))
		write_some(relay);
	relay->sink_is_full = relay->held.size > 0;
}

static void update_state(struct relay *relay)
{
	if (relay->state == RELAY_FLOWING && relay->taken == relay->limit && relay->held.size == 0)
		relay->state = RELAY_DONE;
	if (relay->taken >= BUSY_AFTER && !relay->pipes_grown) {
		relay->pipes_grown = true;
		fcntl(relay->source, F_SETPIPE_SZ, BUSY_PIPE);
		fcntl(relay->sink, F_SETPIPE_SZ, BUSY_PIPE);
	}
}

void relay_watch(const struct relay *relay, struct loop *loop)
{
	if (relay->state != RELAY_FLOWING)
		return;
	if (!relay->sink_is_full)
		loop_watch(loop, relay->source, POLLIN);
	loop_watch(loop, relay->sink, relay->sink_is_full ? POLLOUT : 0);
}

void relay_step(struct relay *relay, const struct loop *loop)
{
	int at_source = loop_events(loop, relay->source) & ~POLLOUT;
	int at_sink = loop_events(loop, relay->sink) & ~POLLIN;

	if (relay->state != RELAY_FLOWING)
		return;
	if (at_sink & (POLLERR | POLLHUP | POLLNVAL)) {
		relay->state = RELAY_SINK_GONE;
		return;
	}
	if (!(relay->sink_is_full ? at_sink : at_source))
		return;
	if (relay->method == RELAY_UNDECIDED)
		choose_method(relay);
	if (should_splice(relay))
		splice_some(relay);
	else
		copy_some(relay);
	update_state(relay);
}

void relay_end_at(struct relay *relay, uint64_t total)
{
	relay->limit = total > relay->taken ? total : relay->taken;
	update_state(relay);
}

uint64_t relay_cut(struct relay *relay)
{
	int waiting = 0;

	if (relay->state != RELAY_FLOWING)
		return relay->taken;
	if (isatty(relay->source)) {
		/* FIONREAD misses what a terminal has not yet passed to its line discipline. */
		choose_method(relay);
		while (relay->held.size < TERMINAL_BACKLOG && relay->taken < relay->limit &&
		       read_some(relay))
			continue;
		relay->sink_is_full = relay->held.size > 0;
	} else if (ioctl(relay->source, FIONREAD, &waiting) < 0) {
		fail(relay, RELAY_READ_FAILED);
	}
	relay->limit = relay->taken + (uint64_t)waiting;
	update_state(relay);
	return relay->limit;
}
