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

void event_queue_add(struct event_queue *queue, struct event *event)
{
	const size_t size = queue->outbox.size;
	const uint64_t now = clock_now();

	if (queue->is_closed)
		return;
	event->at_ns = now - queue->began;
	if (size == 0 || size >= BATCH_SIZE)
		queue->due = size == 0 ? now + BATCH_TIME : now;
	if (frame_encode(FRAME_EVENT, event_codec, event, &queue->outbox) < 0) {
		queue->has_lost_one = true;
		if (queue->outbox.data)
			buffer_resize(&queue->outbox, size);
	}
}

void event_queue_gap(struct event_queue *queue, enum topic topic, unsigned flags,
		     const char *format, ...)
{
	char reason[640];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(reason, sizeof(reason), format, arguments);
	va_end(arguments);
	event_queue_add(
		queue,
		&(struct event){ .topic = topic, .flags = EVENT_GAP | flags, .text = reason });
}

bool event_queue_is_full(const struct event_queue *queue)
{
	return queue->outbox.size >= FULL;
}

static bool is_due(const struct event_queue *queue)
{
	return queue->is_closed || (queue->outbox.size > 0 && clock_now() >= queue->due);
}

void event_queue_watch(const struct event_queue *queue, int socket, struct loop *loop)
{
	if (queue->outbox.size == 0)
		return;
	if (is_due(queue))
		loop_watch(loop, socket, POLLOUT);
	else
		loop_wake_at(loop, queue->due);
}

void event_queue_send(struct event_queue *queue, int socket)
{
	struct buffer *outbox = &queue->outbox;
	ssize_t sent;

	if (outbox->size == 0 || !is_due(queue))
		return;
	sent = send(socket, outbox->data, outbox->size, MSG_DONTWAIT | MSG_NOSIGNAL);
	if (sent >= 0) {
		buffer_consume(outbox, (size_t)sent);
	} else if (errno == EPIPE || errno == ECONNRESET) {
		buffer_release(outbox);
		queue->is_closed = true;
	}
}

bool event_queue_is_delivered(const struct event_queue *queue, int socket)
{
	return queue->outbox.size == 0 && wait_for_fd(socket, POLLOUT, 0) == 0;
}
