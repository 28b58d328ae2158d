/* A sink that writes a record stream to a pipe. */
#include <poll.h>

#include "base/call_scope.h"
#include "fs/transfer/stream_format.h"

struct stream_writer {
	struct sink sink;
	int pipe;
	int peer;
	struct buffer batch;
};

static int write_failed(struct vitro_error *err)
{
	/* The stream may go to a file. */
	if (errno == ENOSPC || errno == EDQUOT)
		return error_from_errno(err, "cannot store the files");
	return error_with_errno(err, VITRO_E_TRANSPORT, "cannot send the files");
}

static bool may_retry(const struct stream_writer *writer)
{
	return errno == EINTR ||
	       (errno == EAGAIN && stream_wait(writer->pipe, writer->peer, POLLOUT) == 0);
}

static int put_bytes(const struct stream_writer *writer, const char *bytes, size_t size,
		     struct vitro_error *err)
{
	for (size_t done = 0; done < size;) {
		ssize_t written = write(writer->pipe, bytes + done, size - done);

		if (written >= 0)
			done += (size_t)written;
		else if (!may_retry(writer))
			return write_failed(err);
	}
	return 0;
}

static int flush(struct stream_writer *writer, struct vitro_error *err)
{
	TRY(put_bytes(writer, writer->batch.data, writer->batch.size, err));
	buffer_resize(&writer->batch, 0);
	return 0;
}

static int put_frame(struct stream_writer *writer, enum stream_frame type, wire_codec *codec,
		     const void *body, struct vitro_error *err)
{
	TRY(call_check_cancel(err));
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
	if (size < STREAM_BATCH)
		return buffer_append(&writer->batch, bytes, size) < 0 ? error_no_memory(err) : 0;
	TRY(flush(writer, err));
	return put_bytes(writer, bytes, size, err);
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
		/* A splice would pass pages of the file, which can change until they are read. */
		.sink = { add, write_data, NULL, end_file, finish, free_writer },
		.pipe = pipe,
		.peer = peer,
	};
	stream_grow_pipe(pipe);
	*sink = &writer->sink;
	return 0;
}
