#include <fcntl.h>
#include <poll.h>
#include <string.h>

#include "transfer/stream_format.h"

struct stream_writer {
	struct sink sink;
	int pipe;
	int peer;
	struct buffer batch;
};

static int broken(struct vitro_error *err)
{
	return error_with_errno(err, VITRO_E_TRANSPORT, "the files could not be passed on");
}

static bool may_retry(const struct stream_writer *writer)
{
	return errno == EINTR ||
	       (errno == EAGAIN && stream_wait(writer->pipe, writer->peer, POLLOUT) == 0);
}

static int flush(struct stream_writer *writer, struct vitro_error *err)
{
	struct buffer *batch = &writer->batch;

	for (size_t done = 0; done < batch->size;) {
		ssize_t written = write(writer->pipe, batch->data + done, batch->size - done);

		if (written >= 0)
			done += (size_t)written;
		else if (!may_retry(writer))
			return broken(err);
	}
	buffer_resize(batch, 0);
	return 0;
}

static int put_frame(struct stream_writer *writer, enum stream_frame type, wire_codec *codec,
		     const void *body, struct vitro_error *err)
{
	if (writer->batch.size >= STREAM_BATCH)
		TRY(flush(writer, err));
	return frame_encode(type, codec, body, &writer->batch) < 0 ? error_no_memory(err) : 0;
}

static int add(struct sink *sink, const struct record *record, struct vitro_error *err)
{
	return put_frame((struct stream_writer *)sink, STREAM_RECORD, record_codec, record, err);
}

static int write_data(struct sink *sink, uint64_t offset, const void *bytes, size_t size,
		      struct vitro_error *err)
{
	struct stream_writer *writer = (struct stream_writer *)sink;

	TRY(put_frame(writer, STREAM_DATA, span_codec, &(struct span){ offset, size }, err));
	return buffer_append(&writer->batch, bytes, size) < 0 ? error_no_memory(err) : 0;
}

/* Bytes that were announced must come. Where the file has shrunk, zeros stand in for them. */
static int copy_rest(struct stream_writer *writer, int fd, off_t offset, size_t size,
		     struct vitro_error *err)
{
	if (buffer_reserve(&writer->batch, STREAM_BATCH) < 0)
		return error_no_memory(err);
	while (size > 0) {
		size_t wanted = size < STREAM_BATCH ? size : STREAM_BATCH;
		ssize_t got = TEMP_FAILURE_RETRY(pread(fd, writer->batch.data, wanted, offset));

		if (got < 0)
			return error_from_errno(err, "cannot read a file that is being copied");
		if (got == 0) {
			memset(writer->batch.data, 0, wanted);
			got = (ssize_t)wanted;
		}
		buffer_resize(&writer->batch, (size_t)got);
		TRY(flush(writer, err));
		offset += got;
		size -= (size_t)got;
	}
	return 0;
}

static ssize_t move(struct sink *sink, const struct extent *extent, struct vitro_error *err)
{
	struct stream_writer *writer = (struct stream_writer *)sink;
	off_t offset = (off_t)extent->offset;
	size_t left = extent->size;

	if (extent->is_pipe)
		return 0;
	TRY(put_frame(writer, STREAM_DATA, span_codec, &(struct span){ extent->offset, left },
		      err));
	TRY(flush(writer, err));
	while (left > 0) {
		ssize_t moved =
			splice(extent->fd, &offset, writer->pipe, NULL, left, SPLICE_F_NONBLOCK);

		if (moved > 0)
			left -= (size_t)moved;
		else if (moved == 0 || (errno != EAGAIN && errno != EINTR))
			break;
		else if (!may_retry(writer))
			return broken(err);
	}
	TRY(copy_rest(writer, extent->fd, offset, left, err));
	return (ssize_t)extent->size;
}

static int end_file(struct sink *sink, uint64_t size, struct vitro_error *err)
{
	return put_frame((struct stream_writer *)sink, STREAM_FILE_END, span_codec,
			 &(struct span){ .size = size }, err);
}

static int finish(struct sink *sink, struct vitro_error *err)
{
	struct stream_writer *writer = (struct stream_writer *)sink;

	TRY(put_frame(writer, STREAM_END, NULL, NULL, err));
	return flush(writer, err);
}

static void free_writer(struct sink *sink)
{
	buffer_release(&((struct stream_writer *)sink)->batch);
	free(sink);
}

int stream_writer_new(int pipe, int peer, struct sink **sink, struct vitro_error *err)
{
	struct stream_writer *writer = malloc(sizeof(*writer));

	if (!writer)
		return error_no_memory(err);
	*writer = (struct stream_writer){
		.sink = { add, write_data, move, end_file, finish, free_writer },
		.pipe = pipe,
		.peer = peer,
	};
	stream_grow_pipe(pipe);
	*sink = &writer->sink;
	return 0;
}
