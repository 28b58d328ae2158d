#include "init/keeper/log_writer.h"

#include <endian.h>
#include <fcntl.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include "base/frame.h"
#include "base/io.h"

#define MIN_SEGMENT_SIZE (16U << 10)
#define DEFAULT_SEGMENT_SIZE (1U << 20)
#define MIN_SEGMENTS 64
#define MAX_SEGMENTS 4096
/* The first, the latest and the open segment are kept, however much space the files use. */
#define KEPT_SEGMENTS 3
/* A segment ends with a line if one ends this near its size, so that a gap splits none. */
#define LINE_ROOM 4096
/* The log stops growing when the host has less free than this, or than a 16th of a small disk. */
#define HOST_RESERVE (256U << 20)

/* Moves the offset of a segment to where its whole frames end. */
static int find_end(int logs, uint64_t *offset)
{
	AUTO_CLOSE int file = openat(logs, segment_name(*offset).text, O_RDONLY | O_CLOEXEC);
	AUTO_INBOX struct inbox inbox = { 0 };
	struct frame frame;
	ssize_t got = 0;
	int found = 0;

	TRY(file);
	while (found == 0 && (got = inbox_fill(&inbox, file)) > 0)
		while ((found = inbox_next(&inbox, &frame)) > 0)
			*offset += frame.size;
	return got < 0 ? -1 : 0;
}

static uint64_t choose_segment_size(uint64_t limit)
{
	const uint64_t usual = MAX(limit / MAX_SEGMENTS, DEFAULT_SEGMENT_SIZE);
	const uint64_t size = MIN(limit / MIN_SEGMENTS, usual);

	return MAX(size - size % MIN_SEGMENT_SIZE, MIN_SEGMENT_SIZE);
}

int log_writer_open(struct log_writer *writer, int dir, uint64_t limit)
{
	struct log_segments *segments = &writer->segments;
	uint64_t end;

	*writer = (struct log_writer){
		.file = -1,
		.limit = limit,
		.segment_size = choose_segment_size(limit),
		.unsegmented_bytes = unsegmented_log_bytes(dir),
	};
	if (mkdirat(dir, LOG_DIRECTORY, 0700) < 0 && errno != EEXIST)
		return -1;
	TRY(writer->logs = openat(dir, LOG_DIRECTORY, O_RDONLY | O_DIRECTORY | O_CLOEXEC));
	TRY(writer->end_file = log_end_create(writer->logs));
	TRY(log_segments_list(writer->logs, segments));
	if (segments->count > 0) {
		const uint64_t last = writer->offset = segments->items[segments->count - 1].offset;

		TRY(find_end(writer->logs, &writer->offset));
		/* A crash left it without a whole frame, and the next segment needs its name. */
		if (writer->offset == last) {
			TRY(unlinkat(writer->logs, segment_name(last).text, 0));
			segments->count--;
		}
	}
	writer->disk_bytes = log_segments_measure(writer->logs, segments);
	end = log_end_read(writer->end_file);
	writer->offset = MAX(writer->offset, end);
	return 0;
}

static void drop_down_to(struct log_writer *writer, uint64_t most)
{
	struct log_segments *segments = &writer->segments;
	struct log_segment *items = segments->items;
	size_t kept = 1;

	most = MAX(most, KEPT_SEGMENTS * writer->segment_size);
	while (writer->disk_bytes > most && kept + KEPT_SEGMENTS <= segments->count &&
	       (unlinkat(writer->logs, segment_name(items[kept].offset).text, 0) == 0 ||
		errno == ENOENT))
		writer->disk_bytes -= items[kept++].disk_bytes;
	if (kept == 1)
		return;
	memmove(items + 1, items + kept, (segments->count - kept) * sizeof(*items));
	segments->count -= kept - 1;
}

static uint64_t room_in_limit(const struct log_writer *writer)
{
	const uint64_t room = writer->limit - MIN(writer->limit, writer->file_bytes);

	return room - MIN(room, writer->unsegmented_bytes);
}

static bool is_host_nearly_full(const struct log_writer *writer)
{
	struct statvfs space;

	return fstatvfs(writer->logs, &space) == 0 && space.f_blocks > 0 &&
	       space.f_bavail * space.f_frsize <
		       MIN(space.f_blocks * space.f_frsize / 16, HOST_RESERVE) +
			       writer->segment_size;
}

static int begin_segment(struct log_writer *writer)
{
	struct log_segment *segment = ARRAY_ADD(writer->segments.items, writer->segments.count);

	if (!segment)
		return -1;
	writer->file = openat(writer->logs, segment_name(writer->offset).text,
			      O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (writer->file < 0) {
		writer->segments.count--;
		return -1;
	}
	*segment = (struct log_segment){ writer->offset, writer->segment_size };
	writer->file_size = 0;
	writer->disk_bytes += writer->segment_size;
	return 0;
}

static void end_segment(struct log_writer *writer)
{
	struct log_segments last = { &writer->segments.items[writer->segments.count - 1], 1 };

	close_fd(&writer->file);
	writer->disk_bytes -= writer->segment_size;
	if (writer->file_size > 0) {
		writer->disk_bytes += log_segments_measure(writer->logs, &last);
	} else {
		unlinkat(writer->logs, segment_name(last.items->offset).text, 0);
		writer->segments.count--;
	}
}

/* Called once a new segment holds something, so that a disk that takes nothing costs no old one. */
static void make_room(struct log_writer *writer)
{
	drop_down_to(writer, room_in_limit(writer));
	if (is_host_nearly_full(writer))
		drop_down_to(writer, writer->disk_bytes - 1);
}

static int write_frame(struct log_writer *writer, enum vitro_stream stream, const char *bytes,
		       size_t size)
{
	const uint32_t header[2] = { htole32((uint32_t)size), htole32(stream) };
	const bool is_first = writer->file < 0;
	AUTO_BUFFER struct buffer frame = { 0 };

	TRY(buffer_append(&frame, header, sizeof(header)));
	TRY(buffer_append(&frame, bytes, size));
	if (is_first)
		TRY(begin_segment(writer));
	TRY(write_all(writer->file, frame.data, frame.size));
	writer->file_size += frame.size;
	writer->offset += size;
	if (is_first) {
		log_end_write(writer->end_file, writer->offset);
		make_room(writer);
	}
	return 0;
}

/* Returns how many of the bytes fit in the segment. Sets `is_full` if no more fit after those. */
static size_t bytes_that_fit(const struct log_writer *writer, const char *bytes, size_t size,
			     bool *is_full)
{
	const uint64_t used = (writer->file < 0 ? 0 : writer->file_size) + FRAME_HEADER;
	const uint64_t room = writer->segment_size - used;
	const size_t most = MIN(MIN(size, room), FRAME_MAX_BODY);
	const size_t surely = MIN(most, room - MIN(room, LINE_ROOM));
	const char *line_end = memchr(bytes + surely, '\n', most - surely);

	*is_full = line_end || room - most <= FRAME_HEADER;
	return line_end ? (size_t)(line_end - bytes) + 1 : most;
}

void log_writer_append(struct log_writer *writer, enum vitro_stream stream, const char *bytes,
		       size_t size)
{
	while (size > 0) {
		bool is_full;
		const size_t taken = bytes_that_fit(writer, bytes, size, &is_full);

		if (write_frame(writer, stream, bytes, taken) < 0) {
			log_writer_skip(writer, size);
			return;
		}
		if (is_full)
			end_segment(writer);
		bytes += taken;
		size -= taken;
	}
}

void log_writer_skip(struct log_writer *writer, uint64_t size)
{
	if (writer->file >= 0)
		end_segment(writer);
	writer->offset += size;
	log_end_write(writer->end_file, writer->offset);
}

void log_writer_set_file_bytes(struct log_writer *writer, uint64_t file_bytes)
{
	writer->file_bytes = file_bytes;
	drop_down_to(writer, room_in_limit(writer));
}
