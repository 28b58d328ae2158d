#include "init/tunnel.h"

#include <endian.h>
#include <fcntl.h>
#include <string.h>
#include <sys/socket.h>

#include "base/clock.h"

#define WINDOW (256U << 10)
#define CHUNK (64U << 10)
/* Channels are not read while this much waits for the stream. */
#define BACKLOG (128U << 10)
/* Only a peer that sends and never reads can make more than this pile up. */
#define MAX_BACKLOG (16U << 20)
#define KEEPALIVE_INTERVAL (10 * SECOND)

/* Each body starts with the number of a channel. */
enum {
	TUNNEL_OPEN = 50, /* then a letter for each channel from that one on, as in kind_of() */
	TUNNEL_DATA = 51,
	TUNNEL_CREDIT = 52,    /* then how many bytes were delivered */
	TUNNEL_END = 53,       /* no more data will come */
	TUNNEL_GONE = 54,      /* no more data is wanted */
	TUNNEL_KEEPALIVE = 55, /* belongs to no channel */
};

struct channel {
	LIST_ENTRY(channel) link;
	uint32_t number;
	int fd;
	bool is_socket;
	bool reads;
	bool writes;
	bool is_watched;    /* before that, events on this descriptor number are stale */
	bool is_ending;	    /* after `held` */
	uint32_t header[2]; /* of the frame that is arriving on a socket */
	uint64_t arrived;   /* of that frame */
	uint32_t window;
	uint32_t delivered; /* and not yet credited */
	struct buffer held;
};

static int post(struct tunnel *tunnel, uint32_t type, uint32_t channel, const void *bytes,
		size_t size)
{
	const uint32_t header[] = { htole32((uint32_t)(sizeof(channel) + size)), htole32(type),
				    htole32(channel) };

	TRY(buffer_append(&tunnel->outbox, header, sizeof(header)));
	return buffer_append(&tunnel->outbox, bytes, size);
}

int tunnel_post(struct tunnel *tunnel, uint32_t type, wire_codec *codec, const void *body)
{
	return frame_encode(type, codec, body, &tunnel->outbox);
}

/* Returns how the tunnel uses `fd`: it reads a pipe, writes a pipe, or does both on a socket. */
static char kind_of(int fd)
{
	int access = fcntl(fd, F_GETFL) & O_ACCMODE;

	return (char)(access == O_RDONLY ? 'r' : access == O_WRONLY ? 'w' : 's');
}

static int add_channel(struct tunnel *tunnel, uint32_t number, int *fd)
{
	const char kind = kind_of(*fd);
	struct channel *channel = set_nonblocking(*fd) < 0 ? NULL : calloc(1, sizeof(*channel));

	if (!channel)
		return -1;
	channel->number = number;
	channel->fd = take_fd(fd);
	channel->is_socket = kind == 's';
	channel->reads = kind != 'w';
	channel->writes = kind != 'r';
	channel->window = WINDOW;
	LIST_INSERT_HEAD(&tunnel->channels, channel, link);
	return 0;
}

static void drop_channel(struct channel *channel)
{
	LIST_REMOVE(channel, link);
	close_fd(&channel->fd);
	buffer_release(&channel->held);
	free(channel);
}

int tunnel_forward(struct tunnel *tunnel, int fds[MAX_PASSED_FDS])
{
	const uint32_t first = tunnel->last_channel + 1;
	char kinds[MAX_PASSED_FDS];
	size_t count = 0;
	int status = 0;

	for (; count < MAX_PASSED_FDS && fds[count] >= 0 && status == 0; count++) {
		kinds[count] = kind_of(fds[count]);
		status = add_channel(tunnel, ++tunnel->last_channel, &fds[count]);
	}
	close_fds(fds, MAX_PASSED_FDS);
	return status < 0 ? -1 : post(tunnel, TUNNEL_OPEN, first, kinds, count);
}

static int make_pair_of_kind(char kind, int *near, int *far)
{
	if (kind == 's')
		return make_socket_pair(SOCK_STREAM, near, far);
	return kind == 'r' ? make_pipe(far, near) : make_pipe(near, far);
}

/* If descriptors run out, the request is closed, which its sender sees as end of file. */
static int open_channels(struct tunnel *tunnel, uint32_t first, const char *kinds, size_t count)
{
	int fds[MAX_PASSED_FDS];
	bool is_whole = true;

	if (!tunnel->on_request || count == 0 || count > MAX_PASSED_FDS)
		return -1;
	memset(fds, -1, sizeof(fds));
	for (uint32_t i = 0; i < count; i++) {
		AUTO_CLOSE int near = -1;

		if (make_pair_of_kind(kinds[i], &near, &fds[i]) == 0 &&
		    add_channel(tunnel, first + i, &near) == 0)
			continue;
		is_whole = false;
		TRY(post(tunnel, TUNNEL_END, first + i, NULL, 0));
		TRY(post(tunnel, TUNNEL_GONE, first + i, NULL, 0));
	}
	if (is_whole)
		tunnel->on_request(tunnel->context, fds);
	else
		close_fds(fds, MAX_PASSED_FDS);
	return 0;
}

/* Tracks frame boundaries, so that tunnel_answer_all() never inserts a frame inside another. */
static void track_frame_boundary(struct channel *channel, const char *bytes, size_t size)
{
	for (size_t step; size > 0; bytes += step, size -= step) {
		const uint64_t left =
			FRAME_HEADER + (uint64_t)le32toh(channel->header[0]) - channel->arrived;

		step = channel->arrived < FRAME_HEADER ? 1 : left < size ? left : size;
		if (channel->arrived < FRAME_HEADER)
			((char *)channel->header)[channel->arrived] = *bytes;
		channel->arrived += step;
		if (channel->arrived == FRAME_HEADER + (uint64_t)le32toh(channel->header[0]))
			channel->arrived = 0;
	}
}

static int take_for_channel(struct channel *channel, uint32_t type, const char *bytes, size_t size)
{
	uint32_t credit = 0;

	if (type == TUNNEL_DATA && channel->is_socket)
		track_frame_boundary(channel, bytes, size);
	if (type == TUNNEL_DATA && channel->writes)
		return channel->held.size + size > WINDOW
			       ? -1
			       : buffer_append(&channel->held, bytes, size);
	if (type == TUNNEL_CREDIT) {
		memcpy(&credit, bytes, size < sizeof(credit) ? size : sizeof(credit));
		if (le32toh(credit) > WINDOW - channel->window)
			return -1;
		channel->window += le32toh(credit);
	}
	channel->is_ending |= type == TUNNEL_END;
	channel->reads &= type != TUNNEL_GONE;
	return 0;
}

static int take_frame(struct tunnel *tunnel, const struct frame *frame)
{
	struct channel *channel;
	uint32_t number;

	if (frame->type < TUNNEL_OPEN || frame->type > TUNNEL_KEEPALIVE) {
		if (tunnel->on_frame)
			tunnel->on_frame(tunnel->context, frame);
		return 0;
	}
	if (frame->size < sizeof(number))
		return -1;
	memcpy(&number, frame->body, sizeof(number));
	number = le32toh(number);
	if (frame->type == TUNNEL_OPEN)
		return open_channels(tunnel, number, frame->body + sizeof(number),
				     frame->size - sizeof(number));
	LIST_FOREACH (channel, &tunnel->channels, link)
		if (channel->number == number)
			return take_for_channel(channel, frame->type, frame->body + sizeof(number),
						frame->size - sizeof(number));
	return 0;
}

static int read_stream(struct tunnel *tunnel)
{
	struct buffer *bytes = &tunnel->inbox.bytes;
	ssize_t got = bytes->capacity > CHUNK ? 0 : buffer_reserve(bytes, CHUNK);
	struct frame frame;
	int found;

	if (got == 0)
		got = inbox_fill(&tunnel->inbox, tunnel->in);
	if (got == 0 || (got < 0 && errno != EAGAIN))
		return -1;
	if (got > 0 && tunnel->next_keepalive)
		tunnel->last_heard = clock_now();
	while ((found = inbox_next(&tunnel->inbox, &frame)) > 0)
		TRY(take_frame(tunnel, &frame));
	return found;
}

static size_t backlog(const struct tunnel *tunnel)
{
	return tunnel->outbox.size - tunnel->sent;
}

static int write_stream(struct tunnel *tunnel)
{
	ssize_t written = write(tunnel->out, tunnel->outbox.data + tunnel->sent, backlog(tunnel));

	if (written < 0)
		return errno == EAGAIN && backlog(tunnel) < MAX_BACKLOG ? 0 : -1;
	tunnel->sent += (size_t)written;
	if (tunnel->sent >= backlog(tunnel)) {
		buffer_consume(&tunnel->outbox, tunnel->sent);
		tunnel->sent = 0;
	}
	return 0;
}

static bool may_read(const struct tunnel *tunnel, const struct channel *channel)
{
	return channel->reads && channel->window > 0 && backlog(tunnel) < BACKLOG &&
	       tunnel->in >= 0;
}

static int read_channel(struct tunnel *tunnel, struct channel *channel)
{
	char bytes[CHUNK];
	ssize_t got = read(channel->fd, bytes, channel->window < CHUNK ? channel->window : CHUNK);

	if (got < 0 && errno == EAGAIN)
		return 0;
	if (got > 0) {
		channel->window -= (uint32_t)got;
		return post(tunnel, TUNNEL_DATA, channel->number, bytes, (size_t)got);
	}
	channel->reads = false;
	return post(tunnel, TUNNEL_END, channel->number, NULL, 0);
}

static int write_channel(struct tunnel *tunnel, struct channel *channel, bool has_hung_up)
{
	ssize_t written = channel->held.size > 0
				  ? write(channel->fd, channel->held.data, channel->held.size)
				  : 0;
	uint32_t credit;

	if (has_hung_up || (written < 0 && errno != EAGAIN)) {
		channel->writes = false;
		buffer_release(&channel->held);
		return post(tunnel, TUNNEL_GONE, channel->number, NULL, 0);
	}
	if (written > 0) {
		buffer_consume(&channel->held, (size_t)written);
		channel->delivered += (uint32_t)written;
	}
	if (channel->is_ending && channel->held.size == 0) {
		channel->writes = false;
		if (channel->is_socket)
			shutdown(channel->fd, SHUT_WR);
	}
	if (channel->delivered < WINDOW / 4)
		return 0;
	credit = htole32(channel->delivered);
	channel->delivered = 0;
	return post(tunnel, TUNNEL_CREDIT, channel->number, &credit, sizeof(credit));
}

static int step_channels(struct tunnel *tunnel, const struct loop *loop)
{
	for (struct channel *channel = LIST_FIRST(&tunnel->channels), *next; channel;
	     channel = next) {
		int events = channel->is_watched ? loop_events(loop, channel->fd) : 0;

		next = LIST_NEXT(channel, link);
		if ((events & ~POLLOUT) && may_read(tunnel, channel))
			TRY(read_channel(tunnel, channel));
		if (channel->writes)
			TRY(write_channel(tunnel, channel, events & (POLLHUP | POLLERR)));
		if (!channel->reads && !channel->writes)
			drop_channel(channel);
	}
	return 0;
}

void tunnel_watch(const struct tunnel *tunnel, struct loop *loop)
{
	struct channel *channel;

	loop_watch(loop, tunnel->in, POLLIN);
	if (tunnel->next_keepalive && tunnel->in >= 0)
		loop_wake_at(loop, tunnel->next_keepalive);
	if (backlog(tunnel) > 0)
		loop_watch(loop, tunnel->out, POLLOUT);
	LIST_FOREACH (channel, &tunnel->channels, link) {
		channel->is_watched = true;
		if (may_read(tunnel, channel))
			loop_watch(loop, channel->fd, POLLIN);
		if (channel->writes)
			loop_watch(loop, channel->fd, channel->held.size > 0 ? POLLOUT : 0);
	}
}

static void end_stream(struct tunnel *tunnel)
{
	struct channel *channel;

	close_fd(&tunnel->in);
	close_fd(&tunnel->out);
	LIST_FOREACH (channel, &tunnel->channels, link) {
		channel->reads = false;
		channel->is_ending |=
			!tunnel->awaits_answers || !channel->is_socket || channel->arrived > 0;
	}
}

void tunnel_answer_all(struct tunnel *tunnel, uint32_t type, wire_codec *codec, const void *body)
{
	struct channel *channel;

	tunnel->awaits_answers = false;
	LIST_FOREACH (channel, &tunnel->channels, link) {
		if (channel->writes && !channel->is_ending)
			frame_encode(type, codec, body, &channel->held);
		channel->is_ending = true;
	}
}

void tunnel_start_keepalive(struct tunnel *tunnel)
{
	tunnel->last_heard = clock_now();
	tunnel->next_keepalive = tunnel->last_heard + KEEPALIVE_INTERVAL;
}

static int step_keepalive(struct tunnel *tunnel)
{
	const uint64_t now = tunnel->next_keepalive && tunnel->in >= 0 ? clock_now() : 0;

	if (now == 0 || now < tunnel->next_keepalive)
		return 0;
	tunnel->next_keepalive = now + KEEPALIVE_INTERVAL;
	if (!tunnel->ignores_silence && now - tunnel->last_heard > TUNNEL_SILENCE_MS * MILLISECOND)
		return -1;
	return post(tunnel, TUNNEL_KEEPALIVE, 0, NULL, 0);
}

int tunnel_step(struct tunnel *tunnel, const struct loop *loop)
{
	if (loop_events(loop, tunnel->in) && read_stream(tunnel) < 0)
		end_stream(tunnel);
	if (step_channels(tunnel, loop) < 0 || step_keepalive(tunnel) < 0)
		end_stream(tunnel);
	/* What the peer sent before it stopped reading is still wanted. */
	if (tunnel->out >= 0 && backlog(tunnel) > 0 && write_stream(tunnel) < 0)
		close_fd(&tunnel->out);
	if (tunnel->out < 0) {
		buffer_release(&tunnel->outbox);
		tunnel->sent = 0;
	}
	return tunnel->in < 0 ? -1 : 0;
}

/* Returns whether anything is held here, or is being held back for want of a window. */
static bool is_busy(const struct tunnel *tunnel)
{
	const struct channel *channel;

	LIST_FOREACH (channel, &tunnel->channels, link)
		if (channel->held.size > 0 || (channel->reads && channel->window == 0))
			return true;
	return backlog(tunnel) > 0;
}

void tunnel_drain(struct tunnel *tunnel, uint64_t deadline)
{
	AUTO_LOOP struct loop loop = { 0 };

	do {
		loop_begin(&loop);
		loop_wake_at(&loop, is_busy(tunnel) ? deadline : 0);
		tunnel_watch(tunnel, &loop);
		if (loop_wait(&loop) < 0)
			return;
		tunnel_step(tunnel, &loop);
	} while ((loop_had_events(&loop) || is_busy(tunnel)) && clock_now() < deadline);
}

void tunnel_close(struct tunnel *tunnel)
{
	end_stream(tunnel);
	for (struct channel *channel = LIST_FIRST(&tunnel->channels), *next; channel;
	     channel = next) {
		next = LIST_NEXT(channel, link);
		drop_channel(channel);
	}
	inbox_release(&tunnel->inbox);
	buffer_release(&tunnel->outbox);
	tunnel->sent = 0;
}
