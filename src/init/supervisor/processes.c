#include "init/supervisor/processes.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/io.h"
#include "fs/directory_stream.h"
#include "init/supervisor/state.h"

ssize_t process_read(pid_t pid, const char *file, char *text, size_t size)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/%s", pid, file);
	return read_text(AT_FDCWD, path, text, size);
}

static bool read_process(pid_t pid, struct process *process)
{
	/* Numbered as in proc(5). */
	enum { STATE = 3, PARENT, USER_TIME = 14, THREADS = 20, STARTED = 22, RESIDENT = 24 };
	uint64_t fields[RESIDENT + 1] = { 0 };
	char text[1024];
	char *at;

	/* The name comes in brackets, and may hold anything. */
	if (process_read(pid, "stat", text, sizeof(text)) < 0 || !(at = strrchr(text, ')')) ||
	    strlen(at) < 4)
		return false;
	*process = (struct process){ .pid = pid, .task = pid, .state = at[2] };
	at += 3;
	for (int i = PARENT; i <= RESIDENT; i++)
		fields[i] = strtoull(at, &at, 10);
	for (int i = USER_TIME; i < USER_TIME + 4; i++)
		process->cpu_ns += fields[i] * (SECOND / (uint64_t)sysconf(_SC_CLK_TCK));
	process->parent = (pid_t)fields[PARENT];
	process->threads = fields[THREADS];
	process->started = fields[STARTED];
	process->resident = fields[RESIDENT] * (uint64_t)getpagesize();
	return true;
}

DIR *open_threads(pid_t pid)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/task", pid);
	return opendir(path);
}

static bool next_thread(DIR *threads, struct process *thread)
{
	const struct dirent *entry;

	while (threads && (entry = readdir(threads))) {
		pid_t id = (pid_t)strtol(entry->d_name, NULL, 10);

		if (id > 0 && read_process(id, thread))
			return true;
	}
	return false;
}

static void find_live_thread(struct process *process)
{
	AUTO_DIR DIR *threads = open_threads(process->pid);
	struct process thread;

	while (process->task == process->pid && next_thread(threads, &thread)) {
		if (thread.state != 'Z') {
			process->task = thread.pid;
			process->state = thread.state;
			process->resident = thread.resident;
		}
	}
}

char process_state(pid_t pid)
{
	struct process process = { 0 };

	read_process(pid, &process);
	return process.state;
}

bool parent_is_awake(const struct supervisor *sup, const struct process *process)
{
	const int state = process->parent == sup->pid ? 0 : process_state(process->parent);

	return state == 'R' || state == 'S';
}

uint64_t process_start(pid_t pid)
{
	struct process process;

	return read_process(pid, &process) ? process.started : 0;
}

/* Orphans come to the supervisor, so no process can leave its family. */
static bool is_descendant(struct process_scan *scan, struct process process)
{
	/* Only a process that came from outside has no parent, so its pid cannot be taken over. */
	if (process.pid == scan->sup->options.handoff_pid && process.parent == 0)
		return false;
	if (scan->sup->pid == 1)
		return true;
	while (process.parent != scan->sup->pid) {
		if (process.started < scan->sup->started || process.parent <= 1)
			return false;
		if (!read_process(process.parent, &process)) {
			scan->missed_one = true;
			return false;
		}
	}
	return true;
}

struct process_scan process_scan_begin(const struct supervisor *sup)
{
	DIR *proc = opendir("/proc");

	return (struct process_scan){ .sup = sup, .proc = proc, .missed_one = !proc };
}

bool process_scan_next(struct process_scan *scan, struct process *process)
{
	const struct dirent *entry;

	while (scan->proc && (entry = readdir(scan->proc))) {
		pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);

		if (pid <= 1 || pid == getpid() || pid == scan->sup->spare.pid)
			continue;
		if (!read_process(pid, process)) {
			scan->missed_one |= errno == ENOENT || errno == ESRCH || errno == EMFILE;
		} else if (is_descendant(scan, *process)) {
			if (process->state == 'Z' && process->threads > 1)
				find_live_thread(process);
			return true;
		}
	}
	return false;
}

void process_scan_end(struct process_scan *scan)
{
	if (scan->proc)
		closedir(scan->proc);
}

uint64_t first_tag(void)
{
	const uint64_t highest = UINT64_C(1) << 40;
	struct rlimit limit;

	return getrlimit(RLIMIT_RSS, &limit) == 0 && limit.rlim_max < highest ? limit.rlim_max
									      : highest;
}

/*
 * gVisor has no /proc/PID/limits, and allows prlimit() only from a process with the same real IDs.
 */
static uint64_t tag_from_prlimit(pid_t pid)
{
	const uid_t uid = getuid();
	const gid_t gid = getgid();
	struct rlimit limit = { 0 };
	char path[32];
	struct stat st;

	snprintf(path, sizeof(path), "/proc/%d", pid);
	if (stat(path, &st) < 0)
		return 0;
	if (setresgid(st.st_gid, (gid_t)-1, (gid_t)-1) == 0 &&
	    setresuid(st.st_uid, (uid_t)-1, (uid_t)-1) == 0 &&
	    prlimit(pid, RLIMIT_RSS, NULL, &limit) == 0 && limit.rlim_max == 0)
		limit.rlim_max = 1;
	if (setresuid(uid, (uid_t)-1, (uid_t)-1) < 0 || setresgid(gid, (gid_t)-1, (gid_t)-1) < 0)
		_exit(EXIT_FAILURE);
	return limit.rlim_max;
}

uint64_t process_tag(pid_t pid)
{
	static const char label[] = "Max resident set";
	char text[2048];
	char *at;
	uint64_t tag;

	if (process_read(pid, "limits", text, sizeof(text)) < 0 || !(at = strstr(text, label)))
		return access("/proc/self/limits", F_OK) < 0 ? tag_from_prlimit(pid) : 0;
	at += strlen(label);
	at += strspn(at, " ");
	at += strcspn(at, " ");
	at += strspn(at, " ");
	tag = *at == 'u' ? UINT64_MAX : strtoull(at, NULL, 10);
	return tag ? tag : 1;
}

/* `status` is the text of /proc/PID/status. */
static bool is_pending(const char *status, int number)
{
	const char *pending = strstr(status, "\nShdPnd:\t");

	return pending && (strtoull(pending + 9, NULL, 16) & (1U << (number - 1)));
}

bool process_is_alive(pid_t pid)
{
	char text[4096];
	const char *state;

	if (process_read(pid, "status", text, sizeof(text)) < 0)
		return false;
	state = strstr(text, "\nState:\t");
	return state && (!strchr("ZX", state[8]) || text_number(text, "Threads:") > 1) &&
	       !is_pending(text, SIGKILL);
}

bool process_has_pending_stop(pid_t pid)
{
	char text[4096];

	return process_read(pid, "status", text, sizeof(text)) > 0 && is_pending(text, SIGSTOP);
}

bool signal_tagged(const struct supervisor *sup, uint64_t tag, int number)
{
	AUTO_PROCESS_SCAN struct process_scan scan = process_scan_begin(sup);
	struct process process;
	bool found = false;

	while (process_scan_next(&scan, &process)) {
		uint64_t its = process_tag(process.pid);

		/* One that has just ended may have left a child that the list does not have. */
		if (its == 0)
			found = true;
		else if (its == tag || its < sup->last_tag)
			found |= kill(process.pid, number) == 0 && process.state != 'Z';
	}
	return found || scan.missed_one;
}

bool signal_everything(const struct supervisor *sup, int number)
{
	AUTO_PROCESS_SCAN struct process_scan scan = { 0 };
	struct process process;
	bool found = false;

	/* Anywhere else, -1 would mean every process of the user. */
	if (getpid() == 1 && !sup->options.handoff_pid)
		return kill(-1, number) == 0;
	scan = process_scan_begin(sup);
	while (process_scan_next(&scan, &process))
		found |= kill(process.pid, number) == 0;
	return found || scan.missed_one;
}

bool workload_has_processes(const struct supervisor *sup)
{
	AUTO_PROCESS_SCAN struct process_scan scan = process_scan_begin(sup);
	struct process process;

	return process_scan_next(&scan, &process) || scan.missed_one;
}
