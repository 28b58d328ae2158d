#include "init/supervisor/observe/event_queue.h"

#include <stdarg.h>
#include <stdio.h>
#include <sys/socket.h>

#include "base/clock.h"
#include "base/io.h"
#include "proto/request.h"

#define BATCH_TIME (20 * MILLISECOND)
#define BATCH_SIZE (64U << 10)
#define FULL (1U << 20)

void journal_add(struct journal *journal, struct event *event)
{
	const size_t size = journal->outbox.size;
	const uint64_t now = clock_now();

	if (journal->is_closed)
		return;
	event->at_ns = now - journal->began;
	if (size == 0 || size >= BATCH_SIZE)
		journal->due = size == 0 ? now + BATCH_TIME : now;
	if (frame_encode(FRAME_EVENT, event_codec, event, &journal->outbox) < 0) {
		journal->has_lost_one = true;
		if (journal->outbox.data)
			buffer_resize(&journal->outbox, size);
	}
}

void journal_gap(struct journal *journal, enum topic topic, unsigned flags, const char *format, ...)
{
	char reason[640];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(reason, sizeof(reason), format, arguments);
	va_end(arguments);
	journal_add(journal,
		    &(struct event){ .topic = topic, .flags = EVENT_GAP | flags, .text = reason });
}

bool journal_is_full(const struct journal *journal)
{
	return journal->outbox.size >= FULL;
}

static bool is_due(const struct journal *journal)
{
	return journal->is_closed || (journal->outbox.size > 0 && clock_now() >= journal->due);
}

void journal_watch(const struct journal *journal, int socket, struct loop *loop)
{
	if (journal->outbox.size == 0)
		return;
	if (is_due(journal))
		loop_watch(loop, socket, POLLOUT);
	else
		loop_wake_at(loop, journal->due);
}

void journal_send(struct journal *journal, int socket)
{
	struct buffer *outbox = &journal->outbox;
	ssize_t sent;

	if (outbox->size == 0 || !is_due(journal))
		return;
	sent = send(socket, outbox->data, outbox->size, MSG_DONTWAIT | MSG_NOSIGNAL);
	if (sent >= 0) {
		buffer_consume(outbox, (size_t)sent);
	} else if (errno == EPIPE || errno == ECONNRESET) {
		buffer_release(outbox);
		journal->is_closed = true;
	}
}

bool journal_is_delivered(const struct journal *journal, int socket)
{
	return journal->outbox.size == 0 && wait_for_fd(socket, POLLOUT, 0) == 0;
}
