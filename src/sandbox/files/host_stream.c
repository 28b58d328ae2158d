#include "sandbox/files/host_stream.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <time.h>

#include "base/call_scope.h"
#include "base/clock.h"
#include "base/descriptor.h"
#include "base/io.h"
#include "base/text/affix.h"
#include "base/text/number.h"
#include "base/text/quantity.h"
#include "fs/path.h"
#include "fs/transfer/checksum.h"
#include "fs/transfer/record.h"
#include "host/spool.h"

#define BLOCK (128U << 10)

/*
 * Returns the descriptor that `path` names, or -1. Opening it by name would lose its offset, and
 * fails for a socket.
 */
static int named_descriptor(const char *path)
{
	static const char *const names[] = { "/dev/stdin", "/dev/stdout", "/dev/stderr" };
	static const char *const prefixes[] = { "/dev/fd/", "/proc/self/fd/" };
	AUTO_FREE char *cwd = *path == '/' ? NULL : getcwd(NULL, 0);
	AUTO_FREE char *clean = path_clean(cwd ? cwd : "/", path);

	if (!clean || !*path_last_name(path) || strcmp(path_last_name(path), ".") == 0)
		return -1;
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (strcmp(clean, names[i]) == 0)
			return (int)i;
	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
		if (starts_with(clean, prefixes[i]))
			return (int)parse_digits(slice_of(clean + strlen(prefixes[i])), 10,
						 INT_MAX);
	return -1;
}

/* The size of a file on these file systems says nothing about its contents. */
static bool is_pseudo_file(int fd)
{
	struct statfs fs;

	return fstatfs(fd, &fs) == 0 &&
	       (fs.f_type == PROC_SUPER_MAGIC || fs.f_type == SYSFS_MAGIC ||
		fs.f_type == CGROUP_SUPER_MAGIC || fs.f_type == CGROUP2_SUPER_MAGIC);
}

static int refuse_device(const char *path, struct vitro_error *err)
{
	return with_hint(error_set(err, VITRO_E_BAD_INPUT,
				   "cannot copy %s: it is a device, which may never end", path),
			 err, "pipe the part that you want to /dev/stdin, as with head -c");
}

static bool is_device(const struct stat *st)
{
	return (S_ISCHR(st->st_mode) || S_ISBLK(st->st_mode)) && !is_null_device(st);
}

static int open_named_source(const char *path, int number, int *fd, struct vitro_error *err)
{
	struct stat st;

	if (fstat(number, &st) < 0)
		return error_with_errno(err, VITRO_E_NO_SUCH_PATH, "cannot copy %s", path);
	if (is_device(&st) && !isatty(number))
		return refuse_device(path, err);
	*fd = fcntl(number, F_DUPFD_CLOEXEC, 3);
	return *fd < 0 ? error_from_errno(err, "cannot copy %s", path) : 0;
}

int host_stream_open_source(const char *path, bool follow, int *fd, struct vitro_error *err)
{
	const int number = named_descriptor(path);
	AUTO_CLOSE int found = -1;
	bool is_pseudo;
	struct stat st;

	*fd = -1;
	if (number >= 0)
		return open_named_source(path, number, fd, err);
	found = open(path, O_PATH | O_CLOEXEC | (follow ? 0 : O_NOFOLLOW));
	is_pseudo = found >= 0 && is_pseudo_file(found);
	/*
	 * Follow the kernel's own symbolic links, such as /proc/mounts: they mean nothing in a
	 * sandbox.
	 */
	if (found < 0 || (is_pseudo ? stat(path, &st) : fstat(found, &st)) < 0)
		return 0;
	if (is_device(&st))
		return refuse_device(path, err);
	if (!S_ISFIFO(st.st_mode) && !is_null_device(&st) && !(is_pseudo && S_ISREG(st.st_mode)))
		return 0;
	/* Waiting for a FIFO's writer is left to read_block(), which can be cancelled. */
	*fd = (int)TEMP_FAILURE_RETRY(
		open(is_pseudo ? path : path_of_fd(found).text,
		     O_RDONLY | O_NOCTTY | O_CLOEXEC | (S_ISFIFO(st.st_mode) ? O_NONBLOCK : 0)));
	return *fd < 0 ? error_from_path(err, "cannot copy %s", path) : 0;
}

int host_stream_open_destination(const char *path, int *fd, struct vitro_error *err)
{
	const int number = named_descriptor(path);

	*fd = -1;
	if (number < 0 && strcmp(path, "/dev/null") != 0)
		return 0;
	*fd = number < 0 ? open(path, O_WRONLY | O_CLOEXEC) : fcntl(number, F_DUPFD_CLOEXEC, 3);
	return *fd < 0 ? error_from_errno(err, "cannot copy to %s", path) : 0;
}

/* One pass over a stream. */
struct pass {
	int fd;
	const char *label;
	off_t start; /* where to read with pread(), or -1 to use the file offset */
	uint64_t most;
	uint64_t size; /* bytes read so far */
	struct checksum sum;
};

/* Like read_full(), but fails with ECANCELED if the call's token fires while it waits. */
static ssize_t read_block(const struct pass *pass, char *block)
{
	const size_t size = MIN(BLOCK, pass->most - pass->size);
	struct stat st;
	const bool is_file = fstat(pass->fd, &st) == 0 && S_ISREG(st.st_mode);
	size_t done = 0;

	while (done < size) {
		ssize_t got;

		/* Some files in /proc and /sys poll as readable only when they have changed. */
		if (!is_file)
			TRY(wait_for_input(pass->fd, cancel_poll_fd(call_scope_current().cancel)));
		got = pass->start < 0 ? read(pass->fd, block + done, size - done)
				      : pread(pass->fd, block + done, size - done,
					      pass->start + (off_t)(pass->size + done));
		if (got == 0)
			break;
		if (got > 0)
			done += (size_t)got;
		else if (errno != EINTR && (is_file || errno != EAGAIN))
			return -1;
	}
	return (ssize_t)done;
}

/* Without a sink, it only computes the size and the checksum. */
static int run_pass(struct pass *pass, struct sink *sink, struct vitro_error *err)
{
	AUTO_FREE char *block = malloc(BLOCK);

	if (!block)
		return error_no_memory(err);
	for (ssize_t got = BLOCK; got == BLOCK; pass->size += (uint64_t)got) {
		got = read_block(pass, block);
		TRY(call_check_cancel(err));
		if (got < 0)
			return error_from_errno(err, "cannot read %s", pass->label);
		checksum_add(&pass->sum, pass->size, block, (size_t)got);
		if (sink && got > 0)
			TRY(sink->write(sink, pass->size, block, (size_t)got, err));
	}
	return 0;
}

/* A file's times cannot tell a rewrite from an append, so a file that changed is read again. */
static int copy_checked(struct pass *pass, struct sink *sink, struct vitro_error *err)
{
	struct pass again = { .fd = pass->fd, .label = pass->label };
	struct stat before, after;

	if (fstat(pass->fd, &before) < 0)
		return error_from_errno(err, "cannot read %s", pass->label);
	TRY(run_pass(pass, sink, err));
	if (!S_ISREG(before.st_mode) || is_pseudo_file(pass->fd) ||
	    (fstat(pass->fd, &after) == 0 && after.st_size == before.st_size &&
	     !is_earlier(before.st_mtim, after.st_mtim)))
		return 0;
	again.start = lseek(pass->fd, 0, SEEK_CUR) - (off_t)pass->size;
	again.most = pass->size;
	TRY(run_pass(&again, NULL, err));
	if (again.size != pass->size || !checksum_equal(&again.sum, &pass->sum))
		return file_has_changed(pass->label, "", err);
	return 0;
}

static uint32_t mode_of_copy(int fd)
{
	struct stat st;

	if (fstat(fd, &st) < 0 || !S_ISREG(st.st_mode) || is_pseudo_file(fd))
		return 0644;
	return st.st_mode & 0777;
}

int host_stream_send(int fd, bool is_stored, const char *label, struct sink *sink,
		     struct vitro_error *err)
{
	const struct timespec now = file_time_now();
	/* The size is known only at the end, so announce the largest, with no data yet. */
	const struct record record = { .type = RECORD_FILE,
				       .path = "",
				       .mode = mode_of_copy(fd),
				       .mtime = now.tv_sec,
				       .mtime_ns = (uint32_t)now.tv_nsec,
				       .size = RECORD_MAX_SIZE,
				       .spans = &(struct span){ 0 },
				       .span_count = 1 };
	struct pass pass = { fd, label, .start = is_stored ? 0 : -1, .most = UINT64_MAX };

	TRY(sink->add(sink, &record, err));
	TRY(copy_checked(&pass, sink, err));
	TRY(sink->end_file(sink, pass.size, err));
	return sink->finish(sink, err);
}

struct store {
	struct sink sink;
	const char *label;
	uint64_t disk_limit;
	uint64_t room;
	int file;
};

static int store_block(struct sink *sink, uint64_t offset, const void *bytes, size_t size,
		       struct vitro_error *err)
{
	const struct store *store = (struct store *)sink;

	if (offset + size > store->disk_limit)
		return with_hint(error_set(err, VITRO_E_TOO_LARGE,
					   "%s is larger than the disk limit of %s", store->label,
					   describe_size(store->disk_limit).text),
				 err, "raise --disk");
	errno = ENOSPC;
	if (offset + size > store->room || write_all(store->file, bytes, size) < 0)
		return error_from_errno(err, "cannot store %s in VITRO_HOME", store->label);
	return 0;
}

int host_stream_store(int fd, const char *label, uint64_t disk_limit, struct vitro_error *err)
{
	struct store store = { { .write = store_block }, label, .disk_limit = disk_limit };
	struct pass pass = { fd, label, .start = -1, .most = UINT64_MAX };
	AUTO_CLOSE int file = spool_file_open(&store.room, err);

	TRY(store.file = file);
	TRY(copy_checked(&pass, &store.sink, err));
	if (fchmod(file, mode_of_copy(fd)) < 0)
		return error_from_errno(err, "cannot store %s in VITRO_HOME", label);
	return take_fd(&file);
}
