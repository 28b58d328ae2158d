/* Reads a record stream from a pipe into a sink. */
#include <poll.h>

#include "base/call_scope.h"
#include "fs/transfer/stream_format.h"

#define MAX_MOVE (1U << 30)

struct stream_reader {
	int pipe;
	int peer;
	struct sink *sink;
	struct inbox inbox;
};

static int truncated(struct vitro_error *err)
{
	return error_set(err, VITRO_E_TRANSPORT, "the file transfer ended before it was complete");
}

static int malformed(struct vitro_error *err)
{
	return error_set(err, VITRO_E_TRANSPORT, "the file transfer contains malformed data");
}

static int wait_for_bytes(const struct stream_reader *reader, struct vitro_error *err)
{
	if (stream_wait(reader->pipe, reader->peer, POLLIN) < 0)
		return error_with_errno(err, VITRO_E_TRANSPORT, "the file transfer has stalled");
	return 0;
}

static size_t waiting(const struct stream_reader *reader)
{
	return reader->inbox.bytes.size - reader->inbox.used;
}

static int fill(struct stream_reader *reader, struct vitro_error *err)
{
	ssize_t got;

	TRY(call_check_cancel(err));
	while ((got = inbox_fill(&reader->inbox, reader->pipe)) < 0 && errno == EAGAIN)
		TRY(wait_for_bytes(reader, err));
	if (got < 0)
		return error_with_errno(err, VITRO_E_TRANSPORT, "cannot receive the files");
	return got == 0 ? truncated(err) : 0;
}

static int next_frame(struct stream_reader *reader, struct frame *frame, struct vitro_error *err)
{
	int found;

	TRY(call_check_cancel(err));
	while ((found = inbox_next(&reader->inbox, frame)) == 0)
		TRY(fill(reader, err));
	return found < 0 || frame->size > STREAM_MAX_BODY ? malformed(err) : 0;
}

/* Returns how many bytes the sink took straight from the pipe. */
static ssize_t try_splice(struct stream_reader *reader, const struct span *span,
			  struct vitro_error *err)
{
	const struct extent extent = {
		.fd = reader->pipe,
		.is_pipe = true,
		.offset = span->offset,
		.size = span->size < MAX_MOVE ? span->size : MAX_MOVE,
	};

	if (!reader->sink->move || waiting(reader) > 0 || span->size < STREAM_BATCH)
		return 0;
	TRY(wait_for_bytes(reader, err));
	return reader->sink->move(reader->sink, &extent, err);
}

static int forward_data(struct stream_reader *reader, struct span span, struct vitro_error *err)
{
	struct inbox *inbox = &reader->inbox;

	while (span.size > 0) {
		ssize_t moved = try_splice(reader, &span, err);
		size_t size = (size_t)moved;

		if (moved < 0)
			return (int)moved;
		if (moved == 0) {
			if (waiting(reader) == 0)
				TRY(fill(reader, err));
			size = span.size < waiting(reader) ? span.size : waiting(reader);
			TRY(reader->sink->write(reader->sink, span.offset,
						inbox->bytes.data + inbox->used, size, err));
			inbox->used += size;
		}
		span.offset += size;
		span.size -= size;
	}
	return 0;
}

static int forward_file(struct stream_reader *reader, uint64_t size, struct vitro_error *err)
{
	for (uint64_t end = 0;;) {
		struct span span = { 0 };
		struct frame frame;

		TRY(next_frame(reader, &frame, err));
		if (frame_decode(&frame, span_codec, &span) < 0 || span.size > size)
			return malformed(err);
		if (frame.type == STREAM_FILE_END)
			return reader->sink->end_file(reader->sink, span.size, err);
		if (frame.type != STREAM_DATA || span.size == 0 || span.offset < end ||
		    span.offset > size - span.size)
			return malformed(err);
		TRY(forward_data(reader, span, err));
		end = span.offset + span.size;
	}
}

static void record_release(struct record *record)
{
	wire_free(record_codec, record);
}

static int forward_record(struct stream_reader *reader, const struct frame *frame,
			  struct vitro_error *err)
{
	AUTO(record_release) struct record record = { 0 };

	if (frame->type != STREAM_RECORD ||
	    wire_decode_stored(record_codec, &record, frame->body, frame->size) < 0)
		return malformed(err);
	TRY(record_check(&record, err));
	TRY(reader->sink->add(reader->sink, &record, err));
	return record.type == RECORD_FILE ? forward_file(reader, record.size, err) : 0;
}

static void reader_release(struct stream_reader *reader)
{
	inbox_release(&reader->inbox);
}

int stream_read(int pipe, int peer, struct sink *sink, struct vitro_error *err)
{
	AUTO(reader_release)
	struct stream_reader reader = { .pipe = pipe, .peer = peer, .sink = sink };

	if (buffer_reserve(&reader.inbox.bytes, 2 * (size_t)STREAM_BATCH) < 0)
		return error_no_memory(err);
	for (;;) {
		struct frame frame;

		TRY(next_frame(&reader, &frame, err));
		if (frame.type == STREAM_END)
			return sink->finish(sink, err);
		TRY(forward_record(&reader, &frame, err));
	}
}
