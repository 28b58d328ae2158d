#include "sandbox/files/contents.h"

#include <string.h>

#include "base/clock.h"
#include "fs/transfer/stream.h"
#include "sandbox/files/file_request.h"

/* The most bytes of paths in one request, so that it fits in a frame. */
#define BATCH_BYTES (4U << 20)

struct batch {
	const struct contents_query *query;
	struct diff_request request;
	size_t first; /* index of its first path in the whole query */
};

DEFINE_WIRE_RELEASE(content_release, struct content, content_codec)

static int receive_contents(struct batch *batch, int pipe, struct vitro_error *err)
{
	struct content_request *asked = &batch->request.contents;
	AUTO_INBOX struct inbox inbox = { 0 };

	for (size_t next = 0;;) {
		AUTO(content_release) struct content content = { 0 };
		struct frame frame;

		if (inbox_wait(&inbox, pipe, clock_after_ms(STREAM_TIMEOUT_MS), &frame) < 0)
			return error_set(err, VITRO_E_TRANSPORT,
					 "the transfer of files from the sandbox ended early");
		if (frame.type == DIFF_END)
			return 0;
		if (frame.type != DIFF_CONTENT ||
		    frame_decode(&frame, content_codec, &content) < 0 || content.index < next ||
		    content.index >= asked->paths.count || content.bytes.size > asked->max_each ||
		    asked->max_total == 0)
			return error_set(err, VITRO_E_TRANSPORT,
					 "the sandbox sent files that were not asked for");
		next = content.index + 1;
		content_request_charge(asked, &content);
		content.index += (uint32_t)batch->first;
		if (batch->query->take(batch->query->context, &content) < 0)
			return error_no_memory(err);
	}
}

int contents_read(int control_fd, const struct contents_query *query, struct vitro_error *err)
{
	const struct strlist *all = &query->request.paths;
	struct batch batch = { .query = query, .request.contents = query->request };
	struct strlist *paths = &batch.request.contents.paths;

	while (batch.first < all->count && batch.request.contents.max_total > 0) {
		AUTO_FILE_REQUEST struct file_request asked = FILE_REQUEST_INIT;

		*paths = (struct strlist){ .items = all->items + batch.first };
		for (size_t bytes = 0;
		     batch.first + paths->count < all->count && bytes < BATCH_BYTES;)
			bytes += strlen(paths->items[paths->count++]) + sizeof(uint64_t);
		TRY(file_request_open(&asked, control_fd, FRAME_DIFF, diff_request_codec,
				      &batch.request, err));
		TRY(file_request_finish(&asked, receive_contents(&batch, asked.pipe, err), err));
		batch.first += paths->count;
	}
	return 0;
}
