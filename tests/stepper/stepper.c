/*
 * Usage: stepper FD DIRECTORY first|last PROGRAM [ARG...]
 *
 * Traces vitro and its helpers on the host. Before each system call on a file below DIRECTORY it
 * writes "PID CALL PATH [PATH]" to the socket FD, and holds all of them until a byte comes back.
 * Once the socket is closed they run freely. It exits with PROGRAM's status: when that process has
 * ended (first), or when its helpers have too (last).
 */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define FAILURE 120
#define NONE (-1)
#define HELPER_PATH "/proc/self/fd/"

/* Which arguments hold the directory and the name of each file that a call is about. */
static const struct call {
	long number;
	const char *name;
	struct operand {
		int dir, path;
	} operands[2];
} calls[] = {
	{ SYS_openat, "open", { { 0, 1 }, { NONE, NONE } } },
	{ SYS_faccessat, "access", { { 0, 1 }, { NONE, NONE } } },
	{ SYS_faccessat2, "access", { { 0, 1 }, { NONE, NONE } } },
	{ SYS_readlinkat, "readlink", { { 0, 1 }, { NONE, NONE } } },
	{ SYS_getdents64, "list", { { 0, NONE }, { NONE, NONE } } },
	{ SYS_mkdirat, "mkdir", { { 0, 1 }, { NONE, NONE } } },
	{ SYS_unlinkat, "unlink", { { 0, 1 }, { NONE, NONE } } },
	{ SYS_symlinkat, "symlink", { { 1, 2 }, { NONE, NONE } } },
	{ SYS_linkat, "link", { { 0, 1 }, { 2, 3 } } },
	{ SYS_renameat, "rename", { { 0, 1 }, { 2, 3 } } },
	{ SYS_renameat2, "rename", { { 0, 1 }, { 2, 3 } } },
	{ SYS_flock, "lock", { { 0, NONE }, { NONE, NONE } } },
	{ SYS_fcntl, "lock", { { 0, NONE }, { NONE, NONE } } },
};

static int control;
static const char *directory;

static void read_string(pid_t pid, uint64_t address, char text[PATH_MAX])
{
	char path[64];
	ssize_t size;
	int memory;

	snprintf(path, sizeof(path), "/proc/%d/mem", pid);
	memory = open(path, O_RDONLY | O_CLOEXEC);
	size = pread(memory, text, PATH_MAX - 1, (off_t)address);
	text[size < 0 ? 0 : size] = '\0';
	close(memory);
}

/* Appends the operand's path from DIRECTORY, if it is below that. */
static bool add_path(FILE *line, pid_t pid, const uint64_t *arguments, struct operand operand)
{
	char link[64], dir[PATH_MAX] = "", name[PATH_MAX] = "", path[2 * PATH_MAX];
	const size_t length = strlen(directory);

	if (operand.dir == NONE)
		return false;
	if (operand.path != NONE)
		read_string(pid, arguments[operand.path], name);
	snprintf(link, sizeof(link), "/proc/%d/fd/%d", pid, (int)arguments[operand.dir]);
	if (name[0] != '/' && readlink(link, dir, sizeof(dir) - 1) < 0)
		return false;
	snprintf(path, sizeof(path), "%s%s%s", dir, dir[0] && name[0] ? "/" : "", name);
	if (strncmp(path, directory, length) != 0 || path[length] != '/')
		return false;
	return fprintf(line, " %s", path + length + 1) > 0;
}

/* NULL for a use that is of no interest. */
static const char *name_of(const struct call *call, const uint64_t *arguments)
{
	if (call->number == SYS_openat && (arguments[2] & O_CREAT))
		return "create";
	if (call->number != SYS_fcntl || arguments[1] == F_OFD_SETLK ||
	    arguments[1] == F_OFD_SETLKW)
		return call->name;
	return arguments[1] == F_OFD_GETLK ? "test" : NULL;
}

static void announce(pid_t pid, const struct call *call, const uint64_t *arguments)
{
	const char *name = name_of(call, arguments);
	char text[4 * PATH_MAX];
	bool is_below;
	FILE *line;

	if (!name)
		return;
	line = fmemopen(text, sizeof(text), "w");
	if (!line)
		err(FAILURE, "fmemopen");
	fprintf(line, "%d %s", pid, name);
	is_below = add_path(line, pid, arguments, call->operands[0]);
	is_below |= add_path(line, pid, arguments, call->operands[1]);
	fputc('\n', line);
	fclose(line);
	if (is_below &&
	    (send(control, text, strlen(text), MSG_NOSIGNAL) < 0 || read(control, text, 1) != 1))
		control = NONE;
}

/* Returns whether to go on tracing it. Another program may be setuid, as newuidmap is. */
static bool at_system_call(pid_t pid, bool is_first)
{
	struct __ptrace_syscall_info info;
	char path[PATH_MAX];

	if (ptrace(PTRACE_GET_SYSCALL_INFO, pid, sizeof(info), &info) < 0 ||
	    info.op != PTRACE_SYSCALL_INFO_ENTRY)
		return true;
	if (info.entry.nr == SYS_execve && !is_first) {
		read_string(pid, info.entry.args[0], path);
		return strncmp(path, HELPER_PATH, strlen(HELPER_PATH)) == 0;
	}
	for (size_t i = 0; i < sizeof(calls) / sizeof(calls[0]) && control != NONE; i++)
		if (calls[i].number == (long)info.entry.nr)
			announce(pid, &calls[i], (const uint64_t *)info.entry.args);
	return true;
}

static bool is_in_sandbox(pid_t pid)
{
	struct stat own, theirs;
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/ns/pid", pid);
	return stat("/proc/self/ns/pid", &own) < 0 || stat(path, &theirs) < 0 ||
	       own.st_ino != theirs.st_ino;
}

static void resume(pid_t pid, int status, bool is_first)
{
	const int event = status >> 16;
	long signal = 0;
	bool stays = true;

	if (WSTOPSIG(status) == (SIGTRAP | 0x80))
		stays = at_system_call(pid, is_first);
	else if (event == PTRACE_EVENT_STOP)
		stays = !is_in_sandbox(pid);
	else if (event == 0)
		signal = WSTOPSIG(status);
	ptrace(stays ? PTRACE_SYSCALL : PTRACE_DETACH, pid, 0, signal);
}

static pid_t start(char **argv)
{
	const long options = PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK |
			     PTRACE_O_TRACECLONE;
	int gate[2];
	pid_t pid;

	if (pipe2(gate, O_CLOEXEC) < 0 || (pid = fork()) < 0)
		err(FAILURE, "fork");
	if (pid == 0) {
		close(gate[1]);
		if (read(gate[0], &pid, 1) == 0)
			execv(argv[0], argv);
		err(FAILURE, "%s", argv[0]);
	}
	if (ptrace(PTRACE_SEIZE, pid, 0, options) < 0 || ptrace(PTRACE_INTERRUPT, pid, 0, 0) < 0)
		err(FAILURE, "ptrace");
	close(gate[0]);
	close(gate[1]);
	return pid;
}

int main(int argc, char **argv)
{
	int status, result = FAILURE;
	pid_t first, pid;

	if (argc < 5)
		errx(FAILURE, "usage: stepper FD DIRECTORY first|last PROGRAM [ARG...]");
	control = (int)strtol(argv[1], NULL, 10);
	directory = argv[2];
	fcntl(control, F_SETFD, FD_CLOEXEC);
	first = start(argv + 4);
	while ((pid = waitpid(-1, &status, __WALL)) > 0) {
		if (WIFSTOPPED(status)) {
			resume(pid, status, pid == first);
		} else if (pid == first) {
			result = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
			if (strcmp(argv[3], "first") == 0)
				break;
		}
	}
	return result;
}
