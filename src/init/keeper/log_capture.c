#include "init/keeper/log_capture.h"

#include "base/descriptor.h"
#include "proto/launch.h"

static void store(struct logged_stream *logged, const char *bytes, size_t size, bool last)
{
	struct logbook *book = logged->book;
	AUTO_BUFFER struct buffer masked = { 0 };

	book->received += size;
	if (mask_feed(&logged->mask, bytes, size, last, &masked) < 0)
		log_writer_skip(&book->writer, size);
	else
		log_writer_append(&book->writer, logged->stream, masked.data, masked.size);
}

static void on_output(void *context, const char *bytes, size_t size)
{
	store(context, bytes, size, false);
}

int logbook_open(struct logbook *book, const struct settings *settings, int door,
		 struct vitro_error *err)
{
	if (log_writer_open(&book->writer, FD_STATE, settings->limits[VITRO_DISK].value) < 0 ||
	    set_nonblocking(FD_LOG_STDOUT) < 0 || set_nonblocking(FD_LOG_STDERR) < 0)
		return error_from_errno(err, "cannot open the sandbox's log");
	for (int i = 0; i < 2; i++) {
		struct logged_stream *logged = &book->streams[i];

		logged->book = book;
		logged->stream = i == 0 ? VITRO_STDOUT : VITRO_STDERR;
		logged->mask.secrets = &settings->secrets;
		relay_start(&logged->relay, FD_LOG_STDOUT + i, -1, on_output, logged);
	}
	book->disk_watch = (struct request)REQUEST_INIT;
	TRY(request_open(&book->disk_watch, door, FRAME_WATCH_DISK, NULL, NULL, NULL, 0, err));
	book->is_open = true;
	return 0;
}

void logbook_watch(const struct logbook *book, struct loop *loop)
{
	if (!book->is_open)
		return;
	loop_watch(loop, book->disk_watch.control, POLLIN);
	for (int i = 0; i < 2; i++)
		relay_watch(&book->streams[i].relay, loop);
}

/* If the supervisor cannot measure the files, the log may use the whole disk limit. */
static void read_disk_use(struct logbook *book)
{
	struct request *watch = &book->disk_watch;
	const ssize_t got = inbox_fill(&watch->inbox, watch->control);
	struct frame frame;
	uint64_t used;
	int found;

	while ((found = inbox_next(&watch->inbox, &frame)) > 0)
		if (frame.type == FRAME_DISK_USED && frame_decode(&frame, size_codec, &used) == 0)
			log_writer_set_file_bytes(&book->writer, used);
	if (got <= 0 || found < 0)
		request_close(watch);
}

void logbook_step(struct logbook *book, const struct loop *loop)
{
	if (!book->is_open)
		return;
	if (loop_events(loop, book->disk_watch.control))
		read_disk_use(book);
	for (int i = 0; i < 2; i++)
		relay_step(&book->streams[i].relay, loop);
}

void logbook_close(struct logbook *book, uint64_t written)
{
	char bytes[1 << 16];
	ssize_t got;

	if (!book->is_open)
		return;
	for (int i = 0; i < 2; i++) {
		while ((got = read(FD_LOG_STDOUT + i, bytes, sizeof(bytes))) > 0)
			store(&book->streams[i], bytes, (size_t)got, false);
		store(&book->streams[i], "", 0, true);
	}
	log_writer_skip(&book->writer, written > book->received ? written - book->received : 0);
}
