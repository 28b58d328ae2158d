#include "init/keeper/logbook.h"

#include <endian.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>

#include "base/descriptor.h"
#include "base/frame.h"
#include "base/io.h"
#include "protocol/launch.h"

#define LOG_FILE_SIZE (4 << 20)

static int open_file(void)
{
	return openat(FD_STATE, LOG_FILE, O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
}

/* A crash may have left half a frame, which would garble all that follows it. */
static off_t whole_frames(int file)
{
	AUTO_INBOX struct inbox inbox = { 0 };
	struct frame frame;
	off_t size = 0;
	int found = 0;

	while (found == 0 && inbox_fill(&inbox, file) > 0)
		while ((found = inbox_next(&inbox, &frame)) > 0)
			size += FRAME_HEADER + frame.size;
	return size;
}

static void rotate(struct logbook *book)
{
	if (renameat(FD_STATE, LOG_FILE, FD_STATE, OLD_LOG_FILE) < 0 && errno != ENOENT)
		return;
	close_fd(&book->file);
	book->file = open_file();
	book->size = 0;
}

static void store(struct logged_stream *logged, const char *bytes, size_t size, bool last)
{
	struct logbook *book = logged->book;
	uint32_t header[2] = { 0, htole32(logged->stream) };
	AUTO_BUFFER struct buffer frame = { 0 };

	if (buffer_append(&frame, header, sizeof(header)) < 0 ||
	    mask_feed(&logged->mask, bytes, size, last, &frame) < 0 || frame.size == sizeof(header))
		return;
	header[0] = htole32((uint32_t)(frame.size - sizeof(header)));
	memcpy(frame.data, header, sizeof(header));
	if (book->size >= LOG_FILE_SIZE || book->file < 0)
		rotate(book);
	if (book->size >= LOG_FILE_SIZE)
		return;
	/* A full disk costs this piece, but neither the program nor the rest of the log. */
	if (write_all(book->file, frame.data, frame.size) == 0)
		book->size += (off_t)frame.size;
	else if (ftruncate(book->file, book->size) < 0)
		book->size = LOG_FILE_SIZE;
}

static void on_output(void *context, const char *bytes, size_t size)
{
	store(context, bytes, size, false);
}

int logbook_open(struct logbook *book, const struct strlist *secrets, struct vitro_error *err)
{
	book->file = open_file();
	if (book->file < 0 || ftruncate(book->file, book->size = whole_frames(book->file)) < 0 ||
	    set_nonblocking(FD_LOG_STDOUT) < 0 || set_nonblocking(FD_LOG_STDERR) < 0)
		return error_from_errno(err, "cannot open the sandbox's log");
	for (int i = 0; i < 2; i++) {
		struct logged_stream *logged = &book->streams[i];

		logged->book = book;
		logged->stream = i == 0 ? VITRO_STDOUT : VITRO_STDERR;
		logged->mask.secrets = secrets;
		relay_start(&logged->relay, FD_LOG_STDOUT + i, -1, on_output, logged);
	}
	book->is_open = true;
	return 0;
}

void logbook_watch(const struct logbook *book, struct loop *loop)
{
	for (int i = 0; i < 2; i++)
		relay_watch(&book->streams[i].relay, loop);
}

void logbook_step(struct logbook *book, const struct loop *loop)
{
	for (int i = 0; i < 2; i++)
		relay_step(&book->streams[i].relay, loop);
}

void logbook_close(struct logbook *book)
{
	char bytes[1 << 16];
	ssize_t got;

	for (int i = 0; i < 2 && book->is_open; i++) {
		while ((got = read(FD_LOG_STDOUT + i, bytes, sizeof(bytes))) > 0)
			store(&book->streams[i], bytes, (size_t)got, false);
		store(&book->streams[i], "", 0, true);
	}
}
