#include "base/frame.h"

#include <endian.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>

#include "base/io.h"

int frame_encode(uint32_t type, wire_codec *codec, const void *object, struct buffer *out)
{
	uint32_t header[2] = { 0, htole32(type) };
	size_t start = out->size;
	size_t size;

	TRY(buffer_append(out, header, sizeof(header)));
	TRY(wire_encode(codec, object, out));
	size = out->size - start - sizeof(header);
	if (size > FRAME_MAX_BODY) {
		errno = E2BIG;
		return -1;
	}
	header[0] = htole32((uint32_t)size);
	memcpy(out->data + start, header, sizeof(header));
	return 0;
}

int frame_send(int socket, uint32_t type, wire_codec *codec, const void *object)
{
	AUTO_BUFFER struct buffer bytes = { 0 };

	TRY(frame_encode(type, codec, object, &bytes));
	for (size_t done = 0; done < bytes.size;) {
		ssize_t sent = send(socket, bytes.data + done, bytes.size - done, MSG_NOSIGNAL);

		if (sent >= 0)
			done += (size_t)sent;
		else if (errno != EINTR)
			return -1;
	}
	return 0;
}

int frame_send_number(int socket, uint32_t type, uint32_t number)
{
	const uint32_t frame[] = { htole32(sizeof(number)), htole32(type), htole32(number) };

	/* A Unix socket writes a message this small either completely or not at all. */
	return send(socket, frame, sizeof(frame), MSG_NOSIGNAL | MSG_DONTWAIT) < 0 ? -1 : 0;
}

void number_codec(struct wire *wire, void *number)
{
	wire_u32(wire, number);
}

void inbox_release(struct inbox *inbox)
{
	buffer_release(&inbox->bytes);
	inbox->used = 0;
}

ssize_t inbox_fill(struct inbox *inbox, int fd)
{
	struct buffer *bytes = &inbox->bytes;

	buffer_consume(bytes, inbox->used);
	inbox->used = 0;
	TRY(buffer_reserve(bytes, 2048));
	return read_append(fd, bytes->capacity - bytes->size - 1, bytes);
}

int inbox_next(struct inbox *inbox, struct frame *frame)
{
	size_t waiting = inbox->bytes.size - inbox->used;
	uint32_t header[2];

	if (waiting < sizeof(header))
		return 0;
	memcpy(header, inbox->bytes.data + inbox->used, sizeof(header));
	frame->size = le32toh(header[0]);
	frame->type = le32toh(header[1]);
	if (frame->size > FRAME_MAX_BODY) {
		errno = EPROTO;
		return -1;
	}
	if (waiting - sizeof(header) < frame->size)
		return 0;
	frame->body = inbox->bytes.data + inbox->used + sizeof(header);
	inbox->used += sizeof(header) + frame->size;
	return 1;
}

int inbox_wait(struct inbox *inbox, int fd, uint64_t deadline, struct frame *frame)
{
	for (;;) {
		int found = inbox_next(inbox, frame);
		ssize_t got;

		if (found != 0)
			return found < 0 ? -1 : 0;
		TRY(wait_for_fd(fd, POLLIN, deadline));
		got = inbox_fill(inbox, fd);
		if (got == 0 || (got < 0 && errno == ECONNRESET))
			errno = EPIPE;
		if (got <= 0 && errno != EAGAIN)
			return -1;
	}
}
