#include "init/supervisor/observe/task.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/fsuid.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include "base/io.h"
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
static void impersonate(uid_t uid, gid_t gid)
{
	if (set_real_ids(uid, gid) == 0)
		set_file_ids(uid, gid);
	prctl(PR_SET_DUMPABLE, 0);
}

/* In this order: only setfsuid() gives back the capabilities over files that it took. */
static void stop_impersonating(void)
{
	set_file_ids(geteuid(), getegid());
	if (set_real_ids(geteuid(), getegid()) < 0 || prctl(PR_SET_DUMPABLE, 0) < 0)
		_exit(EXIT_FAILURE);
}

static void open_task(struct caller *caller)
{
	const pid_t thread = (pid_t)caller->notice->pid;
	char status[1024];
	char path[32];

	if (caller->is_met)
		return;
	caller->is_met = true;
	caller->memory = -1;
	caller->pid = thread;
	if (process_read(thread, "status", status, sizeof(status)) < 0)
		return;
	caller->pid = (pid_t)text_number(status, "Tgid:");
	caller->parent = (pid_t)text_number(status, "PPid:");
	snprintf(path, sizeof(path), "/proc/%d/mem", thread);
	caller->memory = open(path, O_RDONLY | O_CLOEXEC);
	/* In a container there is no CAP_SYS_PTRACE, and only its own user may look into a process.
	 */
	if (caller->memory < 0 && (errno == EACCES || errno == EPERM)) {
		caller->is_impersonated = true;
		impersonate((uid_t)text_number(status, "Uid:"), (gid_t)text_number(status, "Gid:"));
		caller->memory = open(path, O_RDONLY | O_CLOEXEC);
	}
}

void caller_leave(struct caller *caller)
{
	if (caller->is_met)
		close_fd(&caller->memory);
	if (caller->is_impersonated)
		stop_impersonating();
}

size_t caller_read(struct caller *caller, uint64_t address, void *bytes, size_t size)
{
	/* arm64 lets a pointer have a tag in its top byte. */
	const uint64_t untagged = address & (UINT64_MAX >> 8);
	ssize_t got;

	open_task(caller);
	got = caller->memory < 0 ? -1 : pread(caller->memory, bytes, size, (off_t)untagged);
	/*
	 * A thread that was killed or interrupted meanwhile has done nothing to miss, and what was
	 * read may be its next call's, or another process's.
	 */
	if (ioctl(caller->listener, SECCOMP_IOCTL_NOTIF_ID_VALID, &caller->notice->id) < 0 &&
	    errno == ENOENT)
		caller->has_given_up = true;
	caller->was_unreadable = caller->memory < 0 && !caller->has_given_up;
	return got < 0 || caller->has_given_up ? 0 : (size_t)got;
}

bool caller_read_text(struct caller *caller, uint64_t address, char *text, size_t size)
{
	size_t length = 0;

	for (size_t step = 256, got = 1; got > 0 && length < size - 1; step *= 4) {
		const size_t left = size - 1 - length;

		got = caller_read(caller, address + length, text + length,
				  step < left ? step : left);
		if (memchr(text + length, '\0', got))
			return true;
		length += got;
	}
	text[length] = '\0';
	return false;
}

struct directory_link {
	char text[48];
};

static struct directory_link link_to(const struct caller *caller, int dir)
{
	struct directory_link link;

	snprintf(link.text, sizeof(link.text), dir == AT_FDCWD ? "/proc/%u/cwd" : "/proc/%u/fd/%d",
		 caller->notice->pid, dir);
	return link;
}

int caller_open_directory(struct caller *caller, int dir)
{
	open_task(caller);
	return open(link_to(caller, dir).text, O_PATH | O_DIRECTORY | O_CLOEXEC);
}

char *caller_locate(struct caller *caller, int dir, const char *path)
{
	static const char *const own[][2] = {
		{ "/proc/self/", "" },
		{ "/proc/thread-self/", "" },
		{ "/dev/fd/", "fd/" },
	};
	char base[PATH_MAX];
	ssize_t size;

	open_task(caller);
	for (size_t i = 0; i < ARRAY_SIZE(own); i++)
		if (strncmp(path, own[i][0], strlen(own[i][0])) == 0)
			return format_text("/proc/%d/%s%s", caller->pid, own[i][1],
					   path + strlen(own[i][0]));
	if (path[0] == '/')
		return strdup(path);
	size = readlink(link_to(caller, dir).text, base, sizeof(base));
	/* A directory can be too deep to have a name. */
	caller->was_unreadable |= size < 0 && errno != ENOENT;
	return size < 0 ? NULL : format_text("%.*s%s%s", (int)size, base, path[0] ? "/" : "", path);
}

int32_t process_mark(pid_t pid)
{
	char limits[2048];
	int64_t mark = process_read(pid, "limits", limits, sizeof(limits)) < 0
			       ? -1
			       : text_number(limits, "Max file locks");

	return mark >= FIRST_MARK && mark - FIRST_MARK <= INT32_MAX ? (int32_t)(mark - FIRST_MARK)
								    : NO_COMMAND;
}

struct event caller_event(struct caller *caller, enum topic topic)
{
	open_task(caller);
	return (struct event){ .topic = topic,
			       .pid = caller->pid,
			       .parent_pid = caller->parent,
			       .command = process_mark((pid_t)caller->notice->pid) };
}

void caller_mark(struct caller *caller, int32_t command)
{
	const pid_t thread = (pid_t)caller->notice->pid;
	struct rlimit limit;

	open_task(caller);
	if (prlimit(thread, RLIMIT_LOCKS, NULL, &limit) < 0)
		return;
	limit.rlim_cur = (rlim_t)(FIRST_MARK + command);
	prlimit(thread, RLIMIT_LOCKS, &limit, NULL);
}
