#include "sandbox/files/host_stream.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "base/call_scope.h"
#include "base/clock.h"
#include "base/descriptor.h"
#include "base/io.h"
#include "base/text/quantity.h"
#include "fs/path.h"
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
	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++) {
		const int64_t fd = text_number(clean, prefixes[i]);
		const char *digits = clean + (fd < 0 ? 0 : strlen(prefixes[i]));

		if (fd >= 0 && fd <= INT_MAX && !digits[strspn(digits, "0123456789")] &&
		    strncmp(clean, prefixes[i], strlen(prefixes[i])) == 0)
			return (int)fd;
	}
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
	/* Waiting for a FIFO's writer is left to host_stream_read(), which can be cancelled. */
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

ssize_t host_stream_read(int fd, char *bytes, size_t size)
{
	struct stat st;
	const bool is_file = fstat(fd, &st) == 0 && S_ISREG(st.st_mode);
	size_t done = 0;

	while (done < size) {
		ssize_t got;

		/* Some files in /proc and /sys poll as readable only when they have changed. */
		if (!is_file)
			TRY(wait_for_input(fd, cancel_poll_fd(call_scope_current().cancel)));
		got = read(fd, bytes + done, size - done);
		if (got == 0)
			break;
		if (got > 0)
			done += (size_t)got;
		else if (errno != EINTR && (is_file || errno != EAGAIN))
			return -1;
	}
	return (ssize_t)done;
}

uint32_t host_stream_mode(int fd)
{
	struct stat st;

	return fstat(fd, &st) == 0 && S_ISREG(st.st_mode) && !is_pseudo_file(fd) ? st.st_mode & 0777
										 : 0644;
}

/* Reads the `size` bytes before the file's offset again, since its times cannot tell an append. */
static bool still_holds(int fd, uint64_t size, const struct checksum *sum)
{
	const off_t start = lseek(fd, 0, SEEK_CUR) - (off_t)size;
	AUTO_FREE char *block = malloc(BLOCK);
	struct checksum again = { 0 };

	for (uint64_t done = 0; done < size;) {
		const size_t wanted = size - done < BLOCK ? size - done : BLOCK;
		const ssize_t got =
			block ? TEMP_FAILURE_RETRY(pread(fd, block, wanted, start + (off_t)done))
			      : -1;

		if (got <= 0)
			return false;
		checksum_add(&again, done, block, (size_t)got);
		done += (uint64_t)got;
	}
	return checksum_equal(sum, &again);
}

int host_stream_check_unchanged(int fd, const struct stat *before, uint64_t size,
				const struct checksum *sum, const char *label,
				struct vitro_error *err)
{
	struct stat st;

	if (!S_ISREG(before->st_mode) || is_pseudo_file(fd) ||
	    (fstat(fd, &st) == 0 && st.st_size == before->st_size &&
	     !is_earlier(before->st_mtim, st.st_mtim)) ||
	    still_holds(fd, size, sum))
		return 0;
	return file_has_changed(label, "", err);
}

int host_stream_store(int fd, const char *label, uint64_t disk_limit, struct vitro_error *err)
{
	AUTO_FREE char *block = malloc(BLOCK);
	uint64_t room = 0;
	AUTO_CLOSE int file = block ? spool_file_open(&room, err) : error_no_memory(err);
	struct checksum sum = { 0 };
	ssize_t got = BLOCK;
	uint64_t size = 0;
	struct stat before;

	TRY(file);
	if (fstat(fd, &before) < 0)
		return error_from_errno(err, "cannot read %s", label);
	while (got == BLOCK) {
		got = host_stream_read(fd, block, BLOCK);
		TRY(call_check_cancel(err));
		if (got < 0)
			return error_from_errno(err, "cannot read %s", label);
		checksum_add(&sum, size, block, (size_t)got);
		size += (uint64_t)got;
		if (size > disk_limit)
			return with_hint(error_set(err, VITRO_E_TOO_LARGE,
						   "%s is larger than the disk limit of %s", label,
						   describe_size(disk_limit).text),
					 err, "raise --disk");
		errno = ENOSPC;
		if (size > room || write_all(file, block, (size_t)got) < 0)
			return error_from_errno(err, "cannot store %s in VITRO_HOME", label);
	}
	TRY(host_stream_check_unchanged(fd, &before, size, &sum, label, err));
	if (fchmod(file, host_stream_mode(fd)) < 0)
		return error_from_errno(err, "cannot store %s in VITRO_HOME", label);
	return take_fd(&file);
}
