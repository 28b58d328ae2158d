#include "host/spool.h"

#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include "base/clock.h"
#include "base/io.h"
#include "fs/pending_file.h"
#include "host/home.h"

#define BLOCK (128U << 10)

int spool_file_open(uint64_t *room, struct vitro_error *err)
{
	AUTO_CLOSE int dir = home_open("spool", err);
	AUTO_PENDING_FILE struct pending_file file = { .fd = -1, .needs_no_cleaner = true };
	struct statvfs fs;

	TRY(dir);
	if (fstatvfs(dir, &fs) < 0 || pending_file_open(&file, dir, 0600) < 0)
		return error_from_errno(err,
					"cannot create a temporary file in vitro's data directory");
	*room = fs.f_blocks == 0 ? UINT64_MAX : (uint64_t)fs.f_bavail / 2 * fs.f_frsize;
	return take_fd(&file.fd);
}

struct spool spool_for(int out)
{
	struct stat st;

	return (struct spool){
		.out = out,
		.file = -1,
		.is_direct = fstat(out, &st) < 0 || !(S_ISFIFO(st.st_mode) || S_ISSOCK(st.st_mode)),
	};
}

/* Waits for the reader for one second in total, plus as long as the writer itself has taken. */
static int wait_for_reader(struct spool *spool)
{
	const uint64_t now = clock_now();
	const uint64_t allowed = SECOND + (now - spool->began - spool->waited);
	const int status = wait_for_fd(
		spool->out, POLLOUT, allowed > spool->waited ? now + allowed - spool->waited : now);

	spool->waited += clock_now() - now;
	return status;
}

/* The caller's descriptor may be blocking, so write only as much as is sure not to block. */
static ssize_t write_in_time(struct spool *spool, const char *bytes, size_t size)
{
	size_t done = 0;

	if (!spool->began)
		spool->began = clock_now();
	while (done < size && wait_for_reader(spool) == 0) {
		const size_t piece = size - done < PIPE_BUF ? size - done : PIPE_BUF;

		TRY(write_all(spool->out, bytes + done, piece));
		done += piece;
	}
	return (ssize_t)done;
}

int spool_write(void *context, const void *bytes, size_t size)
{
	struct spool *spool = context;

	if (!spool->is_direct && spool->file < 0) {
		const ssize_t done = write_in_time(spool, bytes, size);

		if (done < 0 || (size_t)done == size)
			return done < 0 ? -1 : 0;
		bytes = (const char *)bytes + done;
		size -= (size_t)done;
		spool->file = spool_file_open(&spool->room, NULL);
	}
	if (spool->file >= 0 && size <= spool->room - spool->size &&
	    write_all(spool->file, bytes, size) == 0) {
		spool->size += size;
		return 0;
	}
	TRY(spool_flush(spool));
	return write_all(spool->out, bytes, size);
}

int spool_flush(struct spool *spool)
{
	AUTO_CLOSE int file = take_fd(&spool->file);
	AUTO_FREE char *block = NULL;

	spool->is_direct = true;
	if (spool->size > 0 && (!(block = malloc(BLOCK)) || lseek(file, 0, SEEK_SET) < 0))
		return -1;
	while (spool->size > 0) {
		const size_t size = spool->size < BLOCK ? spool->size : BLOCK;

		errno = EIO;
		if (read_full(file, block, size) != (ssize_t)size)
			return -1;
		TRY(write_all(spool->out, block, size));
		spool->size -= size;
	}
	return 0;
}

void spool_release(struct spool *spool)
{
	close_fd(&spool->file);
}
