/* Reads, and follows, the log that a sandbox's keeper writes. */
#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/io.h"
#include "base/sigpipe.h"
#include "sandbox/handle.h"

#define FOLLOW_TICK_MS 40

struct reader {
	int dir;
	int outputs[3];
	int file;
	struct inbox inbox;
};

static void close_reader(struct reader *reader)
{
	close_fd(&reader->file);
	inbox_release(&reader->inbox);
}

static int pass_on(struct reader *reader, struct vitro_error *err)
{
	struct frame frame;
	ssize_t got = 0;
	int found = 0;

	while (reader->file >= 0 && found == 0 &&
	       buffer_reserve(&reader->inbox.bytes, 1U << 16) == 0 &&
	       (got = inbox_fill(&reader->inbox, reader->file)) > 0)
		while ((found = inbox_next(&reader->inbox, &frame)) > 0)
			if ((frame.type == VITRO_STDOUT || frame.type == VITRO_STDERR) &&
			    reader->outputs[frame.type] >= 0 &&
			    write_all(reader->outputs[frame.type], frame.body, frame.size) < 0)
				return error_from_errno(err, "cannot write the log out");
	return got != 0 ? error_from_errno(err, "cannot read the log") : 0;
}

static bool is_open_as(const struct reader *reader, const char *name)
{
	struct stat named;
	struct stat open;

	return fstat(reader->file, &open) == 0 && fstatat(reader->dir, name, &named, 0) == 0 &&
	       open.st_ino == named.st_ino;
}

/* A file that is no longer the current one is complete, so it is read once more and left. */
static int catch_up(struct reader *reader, struct vitro_error *err)
{
	for (;;) {
		bool is_current = is_open_as(reader, LOG_FILE);
		int next = -1;

		TRY(pass_on(reader, err));
		if (is_current)
			return 0;
		if (!is_open_as(reader, OLD_LOG_FILE))
			next = openat(reader->dir, OLD_LOG_FILE, O_RDONLY | O_CLOEXEC);
		if (next < 0)
			next = openat(reader->dir, LOG_FILE, O_RDONLY | O_CLOEXEC);
		if (next < 0)
			return errno == ENOENT ? 0 : error_from_errno(err, "cannot open the log");
		close_reader(reader);
		reader->file = next;
	}
}

void hint_with_log(int dir, struct vitro_error *err)
{
	AUTO_CLOSE int copy = memfd_create("log", MFD_CLOEXEC);
	AUTO(close_reader) struct reader reader = { dir, { -1, copy, copy }, .file = -1 };
	char text[400] = "";
	off_t size;

	if (copy < 0 || catch_up(&reader, NULL) < 0 || (size = lseek(copy, 0, SEEK_CUR)) <= 0)
		return;
	size = pread(copy, text, sizeof(text) - 1,
		     size < (off_t)sizeof(text) ? 0 : size + 1 - (off_t)sizeof(text));
	if (size > 0)
		error_hint(err, "its last output was: %.*s", (int)size - (text[size - 1] == '\n'),
			   text);
}

int vitro_sandbox_logs(const struct vitro_sandbox *sandbox, int stdout_fd, int stderr_fd,
		       bool follow, const struct vitro_cancel *cancel, struct vitro_error *err)
{
	AUTO(close_reader)
	struct reader reader = { sandbox->dir, { -1, stdout_fd, stderr_fd }, .file = -1 };
	HOLD_SIGPIPE;

	TRY(sandbox_check(sandbox, err));
	for (;;) {
		/* Asked first, so that the last words of a sandbox that stops are still read. */
		bool goes_on =
			follow && sandbox_is_running(sandbox) &&
			(door_is_open(sandbox->door) || sandbox_check_identity(sandbox, NULL) == 0);

		TRY(catch_up(&reader, err));
		if (!goes_on || wait_for_fd(cancel ? cancel->fd : -1, POLLIN,
					    clock_after_ms(FOLLOW_TICK_MS)) == 0)
			return 0;
	}
}
