/* fallocate() takes space far faster than the watchdog polls, so it is checked beforehand. */
#include <fcntl.h>
#include <linux/capability.h>
#include <linux/magic.h>
#include <signal.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "base/descriptor.h"
#include "base/io.h"
#include "fs/path.h"
#include "init/supervisor/exec/drop_privileges.h"
#include "init/supervisor/notify/handlers.h"
#include "init/supervisor/notify/mount_origin.h"
#include "init/supervisor/processes.h"
#include "init/supervisor/state.h"

/* A thread can take as much with one write(), so a worker would gain nothing. */
#define SMALL_LENGTH (1 << 20)

enum { FD, MODE, OFFSET, LENGTH };

int fallocate_decide(struct supervisor *sup, struct task *task)
{
	const int64_t length = (int64_t)task_argument(task, LENGTH);
	const int mode = (int)task_argument(task, MODE);

	/* The kernel refuses an empty or negative range. These two modes only move blocks. */
	if (length <= 0 || (int64_t)task_argument(task, OFFSET) < 0 ||
	    mode == FALLOC_FL_COLLAPSE_RANGE || mode == FALLOC_FL_INSERT_RANGE ||
	    !sup->disk.is_on ||
	    (length <= SMALL_LENGTH && disk_watch_reserve(sup, (uint64_t)length)))
		return CALL_CONTINUES;
	return CALL_NEEDS_WORKER;
}

static bool counts_as_disk(const struct supervisor *sup, int file, dev_t device)
{
	struct stat upper;
	struct statfs fs;

	if (mount_origin_of(sup, file) == ORIGIN_HOST)
		return false;
	/* The sandbox's own files can be in a tmpfs too, if there is no overlay. */
	return fstatfs(file, &fs) < 0 || fs.f_type != TMPFS_MAGIC ||
	       fstat(sup->options.files.layers[0].upper, &upper) < 0 || upper.st_dev == device;
}

/*
 * Where the file's blocks lie is not known, so as many as possible are taken to be in the range.
 * Those that its size does not account for are taken to follow its end.
 */
static uint64_t bytes_needed(const struct stat *st, uint64_t offset, uint64_t length)
{
	const uint64_t allocated = (uint64_t)st->st_blocks * 512;
	const uint64_t end = MAX((uint64_t)st->st_size, allocated);
	const uint64_t present = MIN(end - MIN(end, offset), allocated);

	return length - MIN(length, present);
}

/* The kernel checks the limit of whoever makes the call, so the worker takes the caller's. */
static void assume_file_size_limit(const struct task *task)
{
	char limits[2048];
	const int64_t most = process_read(task->pid, "limits", limits, sizeof(limits)) < 0
				     ? -1
				     : text_number(limits, "Max file size");

	signal(SIGXFSZ, SIG_IGN);
	if (most >= 0)
		setrlimit(RLIMIT_FSIZE, &(struct rlimit){ (rlim_t)most, (rlim_t)most });
}

int fallocate_work(struct supervisor *sup, struct task *task)
{
	const int fd = (int)task_argument(task, FD);
	const uint64_t offset = task_argument(task, OFFSET);
	const uint64_t length = task_argument(task, LENGTH);
	AUTO_CLOSE int path = task_open_fd(task, fd);
	AUTO_CLOSE int file = task_copy_fd(task, fd);
	struct credentials caller;
	struct stat st, copied;

	if (path < 0)
		return errno == EBADF ? EBADF : EOPNOTSUPP;
	if (!task_fd_is_writable(task, fd))
		return EBADF;
	if (fstat(path, &st) < 0 || task_read_credentials(task, &caller) < 0)
		return EOPNOTSUPP;
	if (!S_ISREG(st.st_mode))
		return S_ISFIFO(st.st_mode) ? ESPIPE : ENODEV;
	if (counts_as_disk(sup, path, st.st_dev) &&
	    !disk_has_room(sup, bytes_needed(&st, offset, length)))
		return CALL_OVER_DISK_LIMIT;
	assume_file_size_limit(task);
	/*
	 * Opening the file again is the last resort: it breaks leases, and inotify reports the
	 * close. The file may have been created read-only. Its owner could change that anyway.
	 */
	if (fstat(file, &copied) < 0 || !is_same_file(&copied, &st))
		close_fd(&file);
	if (st.st_uid == caller.uid)
		caller.capabilities |= CAP_TO_MASK(CAP_DAC_OVERRIDE);
	if (assume_credentials(&caller) < 0 ||
	    (file < 0 &&
	     (file = open(path_of_fd(path).text, O_WRONLY | O_NONBLOCK | O_CLOEXEC)) < 0))
		return EOPNOTSUPP;
	return fallocate(file, (int)task_argument(task, MODE), (off_t)offset, (off_t)length) < 0
		       ? errno
		       : 0;
}
