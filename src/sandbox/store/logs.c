/* Reads, and follows, the log that a sandbox's keeper writes. */
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/io.h"
#include "base/sigpipe.h"
#include "fs/path.h"
#include "proto/log_segments.h"
#include "sandbox/store/handle.h"

#define FOLLOW_TICK_MS 40
/* While output keeps being lost, a follower is notified at this interval. */
#define LOSS_TICK_MS 5000

struct reader {
	int dir;
	int outputs[3];
	bool is_mid_line[3];
	bool has_one_output; /* both descriptors refer to the same file */
	int logs;	     /* -1 until the directory of segments is found */
	int end_file;	     /* held open, so that it can be read after the sandbox is removed */
	int file;
	struct inbox inbox;
	uint64_t offset;	  /* offset of the next byte of output */
	uint64_t min_next_offset; /* no segment before this offset is left to read */
};

#define READER(name, sandbox_dir, out, errors)                                 \
	AUTO(close_reader)                                                     \
	struct reader name = { .dir = (sandbox_dir),                           \
			       .outputs = { -1, (out), (errors) },             \
			       .has_one_output = are_same_output(out, errors), \
			       .logs = -1,                                     \
			       .end_file = -1,                                 \
			       .file = -1 }

static bool are_same_output(int one, int other)
{
	struct stat first;
	struct stat second;

	return fstat(one, &first) == 0 && fstat(other, &second) == 0 &&
	       is_same_file(&first, &second);
}

static void switch_file(struct reader *reader, int file)
{
	close_fd(&reader->file);
	inbox_release(&reader->inbox);
	reader->file = file;
}

static void close_reader(struct reader *reader)
{
	switch_file(reader, -1);
	close_fd(&reader->logs);
	close_fd(&reader->end_file);
}

static int write_output(struct reader *reader, uint32_t stream, const char *bytes, size_t size,
			struct vitro_error *err)
{
	if ((stream != VITRO_STDOUT && stream != VITRO_STDERR) || reader->outputs[stream] < 0 ||
	    size == 0)
		return 0;
	reader->is_mid_line[reader->has_one_output ? VITRO_STDOUT : stream] =
		bytes[size - 1] != '\n';
	return write_all(reader->outputs[stream], bytes, size) < 0
		       ? error_from_errno(err, "cannot write the log out")
		       : 0;
}

static int copy_frames(struct reader *reader, struct vitro_error *err)
{
	struct frame frame;
	int found = 0;

	/* After an invalid frame, the rest of the segment is reported as a gap. */
	while (reader->file >= 0 && found == 0) {
		const ssize_t got = buffer_reserve(&reader->inbox.bytes, 1U << 16) < 0
					    ? -1
					    : inbox_fill(&reader->inbox, reader->file);

		if (got <= 0)
			return got < 0 ? error_from_errno(err, "cannot read the log") : 0;
		while ((found = inbox_next(&reader->inbox, &frame)) > 0) {
			TRY(write_output(reader, frame.type, frame.body, frame.size, err));
			reader->offset += frame.size;
		}
	}
	if (found < 0 && reader->logs < 0)
		return error_set(err, VITRO_E_BAD_INPUT, "the log is damaged");
	if (found < 0)
		switch_file(reader, -1);
	return 0;
}

static const char *cause_of_gap(const struct reader *reader)
{
	struct stat st;

	return fstat(reader->end_file, &st) == 0 && st.st_nlink == 0
		       ? "the sandbox was removed"
		       : "the disk limit was reached, or the host's disk was full or too slow";
}

/* The user may keep only one of the streams, so both get the marker. */
static int skip_to(struct reader *reader, uint64_t offset, struct vitro_error *err)
{
	const uint32_t last = reader->has_one_output ? VITRO_STDOUT : VITRO_STDERR;

	if (offset <= reader->offset)
		return 0;
	for (uint32_t stream = VITRO_STDOUT; stream <= last; stream++) {
		char mark[192];
		const int size =
			snprintf(mark, sizeof(mark),
				 "%s[vitro: %" PRIu64 " bytes of output were lost here: %s]\n",
				 reader->is_mid_line[stream] ? "\n" : "", offset - reader->offset,
				 cause_of_gap(reader));

		TRY(write_output(reader, stream, mark, (size_t)size, err));
	}
	reader->offset = offset;
	return 0;
}

static bool is_open_as(const struct reader *reader, const char *name)
{
	struct stat named;
	struct stat open;

	return fstat(reader->file, &open) == 0 && fstatat(reader->dir, name, &named, 0) == 0 &&
	       open.st_ino == named.st_ino;
}

/*
 * A keeper that uses these two files rotates the log by renaming one to the other. A file that is
 * no longer the current one is complete, so it is read one last time.
 */
static int read_unsegmented(struct reader *reader, struct vitro_error *err)
{
	for (;;) {
		bool is_current = is_open_as(reader, LOG_FILE);
		int next = -1;

		TRY(copy_frames(reader, err));
		if (is_current)
			return 0;
		if (!is_open_as(reader, OLD_LOG_FILE)) {
			next = openat(reader->dir, OLD_LOG_FILE, O_RDONLY | O_CLOEXEC);
			if (next < 0 && errno != ENOENT)
				return error_from_errno(err, "cannot open the log");
		}
		if (next < 0)
			next = openat(reader->dir, LOG_FILE, O_RDONLY | O_CLOEXEC);
		if (next < 0)
			return errno == ENOENT ? 0 : error_from_errno(err, "cannot open the log");
		switch_file(reader, next);
	}
}

/* Returns whether that segment exists. If it does, the open segment is complete. */
static int enter_segment(struct reader *reader, uint64_t offset, struct vitro_error *err)
{
	const int next = openat(reader->logs, segment_name(offset).text, O_RDONLY | O_CLOEXEC);

	if (next < 0)
		return errno == ENOENT ? 0 : error_from_errno(err, "cannot open the log");
	switch_file(reader, next);
	reader->min_next_offset = offset + 1;
	TRY(skip_to(reader, offset, err));
	return 1;
}

/* Returns whether there may be more to read. */
static int skip_to_next_segment(struct reader *reader, struct vitro_error *err)
{
	AUTO_LOG_SEGMENTS struct log_segments segments = { 0 };
	const uint64_t before = reader->offset;

	if (log_segments_list(reader->logs, &segments) < 0)
		return error_from_errno(err, "cannot list the log's files");
	for (size_t i = 0; i < segments.count; i++) {
		if (segments.items[i].offset < reader->min_next_offset)
			continue;
		/* The open segment may have grown since it was read, and then there is no gap. */
		TRY(copy_frames(reader, err));
		if (reader->offset == before)
			TRY(enter_segment(reader, segments.items[i].offset, err));
		return 1;
	}
	return 0;
}

static int read_segments(struct reader *reader, bool reports_loss, struct vitro_error *err)
{
	uint64_t end;

	if (reader->end_file < 0 && (reader->end_file = log_end_open(reader->logs)) < 0 &&
	    errno != ENOENT)
		return error_from_errno(err, "cannot open the log");
	/* Read the end offset first, so that everything stored before it is written out below. */
	end = reports_loss ? log_end_read(reader->end_file) : 0;
	for (int more = 1; more;) {
		TRY(copy_frames(reader, err));
		more = 0;
		if (reader->offset >= reader->min_next_offset)
			TRY(more = enter_segment(reader, reader->offset, err));
		if (!more)
			TRY(more = skip_to_next_segment(reader, err));
	}
	return skip_to(reader, end, err);
}

static int open_segments(int dir)
{
	return openat(dir, LOG_DIRECTORY, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

static int catch_up(struct reader *reader, bool reports_loss, struct vitro_error *err)
{
	if (reader->logs < 0) {
		/* Once this directory exists, nothing writes to the unsegmented files. */
		AUTO_CLOSE int logs = open_segments(reader->dir);

		if (logs < 0 && errno != ENOENT)
			return error_from_errno(err, "cannot open the log");
		TRY(read_unsegmented(reader, err));
		if (logs < 0)
			return 0;
		switch_file(reader, -1);
		reader->logs = take_fd(&logs);
		reader->offset = 0;
	}
	return read_segments(reader, reports_loss, err);
}

void error_hint_from_log(int dir, struct vitro_error *err)
{
	AUTO_CLOSE int copy = memfd_create("log", MFD_CLOEXEC);
	AUTO_LOG_SEGMENTS struct log_segments segments = { 0 };
	READER(reader, dir, copy, copy);
	char text[400] = "";
	off_t size;

	reader.logs = open_segments(dir);
	if (copy < 0 || reader.logs < 0 || log_segments_list(reader.logs, &segments) < 0)
		return;
	/* Start one segment earlier, because the last may hold only a single byte. */
	if (segments.count > 2)
		reader.min_next_offset = reader.offset = segments.items[segments.count - 2].offset;
	if (read_segments(&reader, true, NULL) < 0 || (size = lseek(copy, 0, SEEK_CUR)) <= 0)
		return;
	size = pread(copy, text, sizeof(text) - 1,
		     size < (off_t)sizeof(text) ? 0 : size + 1 - (off_t)sizeof(text));
	if (size > 0)
		error_hint(err, "its last output was: %.*s", (int)size - (text[size - 1] == '\n'),
			   text);
}

int64_t log_disk_bytes(int dir)
{
	AUTO_LOG_SEGMENTS struct log_segments segments = { 0 };
	AUTO_CLOSE int logs = open_segments(dir);

	if (logs < 0 ? errno != ENOENT : log_segments_list(logs, &segments) < 0)
		return -1;
	return (int64_t)(unsegmented_log_bytes(dir) + log_segments_measure(logs, &segments));
}

int vitro_sandbox_logs(const struct vitro_sandbox *sandbox, int stdout_fd, int stderr_fd,
		       bool follow, const struct vitro_cancel *cancel, struct vitro_error *err)
{
	CALL_SCOPE(sandbox->context, NULL);
	READER(reader, sandbox->dir, stdout_fd, stderr_fd);
	uint64_t next_loss_check = 0;
	HOLD_SIGPIPE;

	TRY(sandbox_check(sandbox, err));
	for (;;) {
		/* Check this first, so that the last output of a stopping sandbox is still read. */
		const bool keeps_following = follow && sandbox_is_running(sandbox) &&
					     (control_is_open(sandbox->control_fd) ||
					      sandbox_check_identity(sandbox, NULL) == 0);
		const bool reports_loss = !keeps_following || clock_now() >= next_loss_check;

		if (reports_loss)
			next_loss_check = clock_after_ms(LOSS_TICK_MS);
		TRY(catch_up(&reader, reports_loss, err));
		if (!keeps_following || wait_for_fd(cancel_poll_fd(cancel), POLLIN,
						    clock_after_ms(FOLLOW_TICK_MS)) == 0)
			return 0;
	}
}
