#include "fs/transfer/stream_format.h"

#include <fcntl.h>
#include <poll.h>

#include "base/call_scope.h"
#include "base/clock.h"
#include "base/io.h"

#define PIPE_SIZE (1 << 20)
/* Data in flight may arrive after the peer has reported that it is done. */
#define LINGER_MS 10000

void span_codec(struct wire *wire, void *object)
{
	struct span *span = object;

	wire_u64(wire, &span->offset);
	wire_u64(wire, &span->size);
}

static void xattr_codec(struct wire *wire, void *object)
{
	struct xattr *xattr = object;

	wire_string(wire, &xattr->name);
	wire_buffer(wire, &xattr->value);
}

void record_codec(struct wire *wire, void *object)
{
	struct record *record = object;

	wire_u32(wire, &record->type);
	wire_string(wire, (char **)&record->path);
	wire_string(wire, (char **)&record->target);
	wire_u32(wire, &record->mode);
	wire_u32(wire, &record->uid);
	wire_u32(wire, &record->gid);
	wire_i64(wire, &record->mtime);
	wire_u32(wire, &record->mtime_ns);
	wire_bool(wire, &record->linked);
	wire_u64(wire, &record->size);
	WIRE_ARRAY(wire, span_codec, record->spans, record->span_count);
	WIRE_ARRAY(wire, xattr_codec, record->xattrs.items, record->xattrs.count);
}

void stream_grow_pipe(int pipe)
{
	fcntl(pipe, F_SETPIPE_SZ, PIPE_SIZE);
}

int stream_wait(int pipe, int peer, short events)
{
	struct pollfd watches[] = { { .fd = pipe, .events = events },
				    { .fd = peer, .events = POLLIN },
				    { .fd = cancel_poll_fd(call_scope_current().cancel),
				      .events = POLLIN } };
	long ready = TEMP_FAILURE_RETRY(
		poll(watches, ARRAY_SIZE(watches), peer < 0 ? -1 : STREAM_TIMEOUT_MS));

	if (ready == 0)
		errno = ETIMEDOUT;
	if (ready <= 0)
		return -1;
	if (watches[2].revents) {
		errno = ECANCELED;
		return -1;
	}
	return watches[0].revents ? 0 : wait_for_fd(pipe, events, clock_after_ms(LINGER_MS));
}
