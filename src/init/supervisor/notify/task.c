#include "init/supervisor/notify/task.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/fsuid.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/xattr.h>

#include "base/io.h"
#include "base/missing.h"
#include "base/text/number.h"
#include "init/supervisor/processes.h"

/* The marks are large, so that a program that honours the limit is not affected. */
#define FIRST_MARK (INT64_C(1) << 40)

static int set_real_ids(uid_t uid, gid_t gid)
{
	TRY(setresgid(gid, (gid_t)-1, (gid_t)-1));
	return setresuid(uid, (uid_t)-1, (uid_t)-1);
}

static void set_file_ids(uid_t uid, gid_t gid)
{
	setfsgid(gid);
	setfsuid(uid);
}

/* A change of ids sets whether a process is dumpable as the machine's fs.suid_dumpable says. */
void impersonate(uid_t uid, gid_t gid)
{
	if (set_real_ids(uid, gid) == 0)
		set_file_ids(uid, gid);
	prctl(PR_SET_DUMPABLE, 0);
}

/* In this order: only setfsuid() gives back the capabilities over files that it took. */
void stop_impersonating(void)
{
	set_file_ids(geteuid(), getegid());
	if (set_real_ids(geteuid(), getegid()) < 0 || prctl(PR_SET_DUMPABLE, 0) < 0)
		_exit(EXIT_FAILURE);
}

static void open_task(struct task *task)
{
	const pid_t thread = (pid_t)task->notification->pid;
	char status[1024];
	char path[32];

	if (task->is_open)
		return;
	task->is_open = true;
	task->memory = -1;
	task->pid = thread;
	if (process_read(thread, "status", status, sizeof(status)) < 0)
		return;
	task->pid = (pid_t)text_number(status, "Tgid:");
	task->parent = (pid_t)text_number(status, "PPid:");
	snprintf(path, sizeof(path), "/proc/%d/mem", thread);
	task->memory = open(path, O_RDONLY | O_CLOEXEC);
	/*
	 * In a container there is no CAP_SYS_PTRACE, and only its own user may look into a process.
	 */
	if (task->memory < 0 && (errno == EACCES || errno == EPERM)) {
		task->is_impersonated = true;
		impersonate((uid_t)text_number(status, "Uid:"), (gid_t)text_number(status, "Gid:"));
		task->memory = open(path, O_RDONLY | O_CLOEXEC);
	}
}

void task_close(struct task *task)
{
	if (task->is_open)
		close_fd(&task->memory);
	if (task->is_impersonated)
		stop_impersonating();
	task->is_open = task->is_impersonated = false;
}

bool notification_is_waiting(int listener, const struct seccomp_notif *notification)
{
	/* Before Linux 5.9 the request had another number, and this one fails with EINVAL. */
	return ioctl(listener, SECCOMP_IOCTL_NOTIF_ID_VALID, &notification->id) == 0 ||
	       errno == EINVAL;
}

int task_open_memory(struct task *task)
{
	char path[32];

	open_task(task);
	snprintf(path, sizeof(path), "/proc/%u/mem", task->notification->pid);
	return open(path, O_RDWR | O_CLOEXEC);
}

size_t task_read(struct task *task, uint64_t address, void *bytes, size_t size)
{
	ssize_t got;

	open_task(task);
	got = task->memory < 0 ? -1 : pread(task->memory, bytes, size, task_memory_offset(address));
	/*
	 * A thread that was killed or interrupted meanwhile has done nothing to miss, and what was
	 * read may be its next call's, or another process's.
	 */
	if (!notification_is_waiting(task->listener, task->notification))
		task->was_interrupted = true;
	task->was_unreadable = task->memory < 0 && !task->was_interrupted;
	return got < 0 || task->was_interrupted ? 0 : (size_t)got;
}

bool task_read_text(struct task *task, uint64_t address, char *text, size_t size)
{
	size_t length = 0;

	for (size_t step = 256, got = 1; got > 0 && length < size - 1; step *= 4) {
		const size_t left = size - 1 - length;

		got = task_read(task, address + length, text + length, step < left ? step : left);
		if (memchr(text + length, '\0', got))
			return true;
		length += got;
	}
	text[length] = '\0';
	return false;
}

bool task_peek_text(struct task *task, uint64_t address, char *text, size_t size)
{
	const struct iovec local = { text, size < 256 ? size : 256 };
	// NOLINTNEXTLINE(performance-no-int-to-ptr): an address in another process
	const struct iovec remote = { (void *)(uintptr_t)task_memory_offset(address),
				      local.iov_len };
	const ssize_t got =
		process_vm_readv((pid_t)task->notification->pid, &local, 1, &remote, 1, 0);

	return (got > 0 && memchr(text, '\0', (size_t)got)) ||
	       task_read_text(task, address, text, size);
}

struct directory_link {
	char text[48];
};

static struct directory_link link_to(const struct task *task, int dir)
{
	struct directory_link link;

	snprintf(link.text, sizeof(link.text), dir == AT_FDCWD ? "/proc/%u/cwd" : "/proc/%u/fd/%d",
		 task->notification->pid, dir);
	return link;
}

int task_open_fd(struct task *task, int fd)
{
	int opened;

	open_task(task);
	opened = open(link_to(task, fd).text, O_PATH | O_CLOEXEC);
	if (opened < 0 && errno == ENOENT)
		errno = EBADF;
	return opened;
}

int task_copy_fd(struct task *task, int fd)
{
	AUTO_CLOSE int pidfd = -1;

	open_task(task);
	TRY(pidfd = (int)syscall(SYS_pidfd_open, task->pid, 0));
	return (int)syscall(SYS_pidfd_getfd, pidfd, fd, 0);
}

enum contact_kind task_socket_protocol(struct task *task)
{
	char name[32] = "";

	open_task(task);
	getxattr(link_to(task, (int)task_argument(task, 0)).text, "system.sockprotoname", name,
		 sizeof(name) - 1);
	if (strstr(name, "TCP"))
		return CONTACT_TCP;
	return strncmp(name, "UDP", 3) == 0 ? CONTACT_UDP : CONTACT_OTHER;
}

/* The mode of a link in /proc/PID/fd shows how the file was opened. */
bool task_fd_is_writable(struct task *task, int fd)
{
	struct stat st;

	open_task(task);
	return lstat(link_to(task, fd).text, &st) == 0 && (st.st_mode & S_IWUSR);
}

static bool skip_own_prefix(struct slice *path)
{
	return slice_skip(path, "/proc/self/") || slice_skip(path, "/proc/thread-self/");
}

/* Returns the descriptor that a path such as /proc/self/fd/3/a starts from, AT_FDCWD, or -1. */
static int take_fd_prefix(char *path)
{
	struct slice rest = slice_of(path);
	const bool is_own = skip_own_prefix(&rest);
	int64_t fd = AT_FDCWD;

	if (!is_own || !slice_skip(&rest, "cwd/")) {
		if (!slice_skip(&rest, is_own ? "fd/" : "/dev/fd/"))
			return -1;
		if ((fd = parse_digits(slice_split(&rest, '/'), 10, INT_MAX)) < 0)
			return -1;
	}
	while (slice_skip(&rest, "/"))
		continue;
	memmove(path, rest.at, rest.size);
	path[rest.size] = '\0';
	return (int)fd;
}

int task_read_path(struct task *task, int index, bool has_dir, struct task_path *path)
{
	int dir;

	path->dir = -1;
	if (!task_read_text(task, task_argument(task, index), path->text, sizeof(path->text))) {
		errno = task->was_unreadable ? EACCES : path->text[0] ? ENAMETOOLONG : EFAULT;
		return -1;
	}
	if (!path->text[0]) {
		errno = ENOENT;
		return -1;
	}
	if ((dir = take_fd_prefix(path->text)) == -1)
		dir = has_dir ? (int)task_argument(task, index - 1) : AT_FDCWD;
	path->dir = path->text[0] == '/' ? AT_FDCWD : task_open_fd(task, dir);
	return path->dir == -1 ? -1 : 0;
}

void task_path_close(struct task_path *path)
{
	close_fd(&path->dir);
}

int task_read_credentials(struct task *task, struct credentials *credentials)
{
	task_close(task);
	TRY(credentials_of((pid_t)task->notification->pid, credentials));
	return notification_is_waiting(task->listener, task->notification) ? 0 : -1;
}

char *task_resolve_path(struct task *task, int dir, const char *path)
{
	struct slice rest = slice_of(path);
	char base[PATH_MAX];
	ssize_t size;

	open_task(task);
	if (skip_own_prefix(&rest) ||
	    (slice_starts(rest, "/dev/fd/") && slice_skip(&rest, "/dev/")))
		return format_text("/proc/%d/%s", task->pid, rest.at);
	if (path[0] == '/')
		return strdup(path);
	size = readlink(link_to(task, dir).text, base, sizeof(base));
	/* A directory can be too deep to have a name. */
	task->was_unreadable |= size < 0 && errno != ENOENT;
	return size < 0 ? NULL : format_text("%.*s%s%s", (int)size, base, path[0] ? "/" : "", path);
}

int32_t process_mark(pid_t pid)
{
	struct rlimit limit;
	char limits[2048];
	int64_t mark = -1;

	if (prlimit(pid, RLIMIT_LOCKS, NULL, &limit) == 0)
		mark = (int64_t)limit.rlim_cur;
	else if (process_read(pid, "limits", limits, sizeof(limits)) > 0)
		mark = text_number(limits, "Max file locks");
	return mark >= FIRST_MARK && mark - FIRST_MARK <= INT32_MAX ? (int32_t)(mark - FIRST_MARK)
								    : NO_COMMAND;
}

struct event task_event(struct task *task, enum topic topic)
{
	open_task(task);
	return (struct event){ .topic = topic,
			       .pid = task->pid,
			       .parent_pid = task->parent,
			       .command = process_mark((pid_t)task->notification->pid) };
}

void task_mark(struct task *task, int32_t command)
{
	const pid_t thread = (pid_t)task->notification->pid;
	struct rlimit limit;

	open_task(task);
	if (prlimit(thread, RLIMIT_LOCKS, NULL, &limit) < 0)
		return;
	limit.rlim_cur = (rlim_t)(FIRST_MARK + command);
	prlimit(thread, RLIMIT_LOCKS, &limit, NULL);
}
