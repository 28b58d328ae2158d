#include "init/keeper/log_capture.h"

#include "base/descriptor.h"
#include "proto/launch.h"

static void store(struct logged_stream *logged, const char *bytes, size_t size, bool last)
{
	struct log_capture *capture = logged->capture;
	AUTO_BUFFER struct buffer masked = { 0 };

	capture->received += size;
	if (mask_feed(&logged->mask, bytes, size, last, &masked) < 0)
		log_writer_skip(&capture->writer, size);
	else
		log_writer_append(&capture->writer, logged->stream, masked.data, masked.size);
}

static void on_output(void *context, const char *bytes, size_t size)
{
	store(context, bytes, size, false);
}

int log_capture_open(struct log_capture *capture, const struct settings *settings, int control_fd,
		     struct vitro_error *err)
{
	if (log_writer_open(&capture->writer, FD_STATE, settings->limits[VITRO_DISK].value) < 0 ||
	    set_nonblocking(FD_LOG_STDOUT) < 0 || set_nonblocking(FD_LOG_STDERR) < 0)
		return error_from_errno(err, "cannot open the sandbox's log");
	for (int i = 0; i < 2; i++) {
		struct logged_stream *logged = &capture->streams[i];

		logged->capture = capture;
		logged->stream = i == 0 ? VITRO_STDOUT : VITRO_STDERR;
		logged->mask.secrets = &settings->secrets;
		relay_start(&logged->relay, FD_LOG_STDOUT + i, -1, on_output, logged);
	}
	capture->disk_watch = (struct request)REQUEST_INIT;
	TRY(request_open(&capture->disk_watch, control_fd, FRAME_WATCH_DISK, NULL, NULL, NULL, 0,
			 err));
	capture->is_open = true;
	return 0;
}

void log_capture_watch(const struct log_capture *capture, struct loop *loop)
{
	if (!capture->is_open)
		return;
	loop_watch(loop, capture->disk_watch.request_fd, POLLIN);
	for (int i = 0; i < 2; i++)
		relay_watch(&capture->streams[i].relay, loop);
}

/* If the supervisor cannot measure the files, the log may use the whole disk limit. */
static void read_disk_use(struct log_capture *capture)
{
	struct request *watch = &capture->disk_watch;
	const ssize_t got = inbox_fill(&watch->inbox, watch->request_fd);
	struct frame frame;
	uint64_t used;
	int found;

	while ((found = inbox_next(&watch->inbox, &frame)) > 0)
		if (frame.type == FRAME_DISK_USED && frame_decode(&frame, size_codec, &used) == 0)
			log_writer_set_file_bytes(&capture->writer, used);
	if (got <= 0 || found < 0)
		request_close(watch);
}

void log_capture_step(struct log_capture *capture, const struct loop *loop)
{
	if (!capture->is_open)
		return;
	if (loop_events(loop, capture->disk_watch.request_fd))
		read_disk_use(capture);
	for (int i = 0; i < 2; i++)
		relay_step(&capture->streams[i].relay, loop);
}

void log_capture_close(struct log_capture *capture, uint64_t written)
{
	char bytes[1 << 16];
	ssize_t got;

	if (!capture->is_open)
		return;
	for (int i = 0; i < 2; i++) {
		while ((got = read(FD_LOG_STDOUT + i, bytes, sizeof(bytes))) > 0)
			store(&capture->streams[i], bytes, (size_t)got, false);
		store(&capture->streams[i], "", 0, true);
	}
	log_writer_skip(&capture->writer,
			written > capture->received ? written - capture->received : 0);
}
