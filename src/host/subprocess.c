#include "host/subprocess.h"

#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/descriptor.h"
#include "base/event_loop.h"
#include "base/io.h"
#include "base/missing.h"
#include "fs/path.h"
#include "fs/program.h"

#define CHILD_STACK (256U << 10)
#define DEFAULT_OUTPUT_LIMIT (1U << 20)
#define MAX_STDERR 4096

/*
 * ThreadSanitizer takes every clone() for a fork, and resets its state in the child. In shared
 * memory that would corrupt the caller's. Without it, a failed exec shows only as status 127.
 */
#ifdef __SANITIZE_THREAD__
#define SHARE_MEMORY 0
#else
#define SHARE_MEMORY CLONE_VM
#endif

const char *program_from_env(const char *variable, const char *usual)
{
	const char *name = secure_getenv(variable);

	return name && *name ? name : usual;
}

int program_find(const char *name, char **path, struct vitro_error *err)
{
	const char *dirs = program_from_env("PATH", "/usr/local/bin:/usr/bin:/bin");
	char candidate[PATH_MAX];

	if (strchr(name, '/')) {
		if (!is_executable_file(name))
			return error_set(err, VITRO_E_NO_SUCH_PATH, "%s is not a program", name);
		*path = strdup(name);
		return *path ? 0 : error_no_memory(err);
	}
	/* A relative entry would find a program in the very directory that is under test. */
	while (search_path_next(&dirs, name, candidate, sizeof(candidate))) {
		if (candidate[0] == '/' && is_executable_file(candidate)) {
			*path = strdup(candidate);
			return *path ? 0 : error_no_memory(err);
		}
	}
	return error_set(err, VITRO_E_NO_SUCH_PATH, "there is no %s on PATH", name);
}

struct spawn_args {
	const char *path;
	const char *const *argv;
	const int *streams;
	bool own_session;
	int cause;
};

/* Duplicates to higher numbers first, because one stream's source may be another's target. */
static int redirect_stdio(const int streams[3])
{
	int moved[3];

	for (int i = 0; i < 3; i++) {
		int fd = streams[i] >= 0 ? streams[i] : open("/dev/null", O_RDWR | O_CLOEXEC);

		moved[i] = fcntl(fd, F_DUPFD_CLOEXEC, 3);
		TRY(moved[i]);
	}
	for (int i = 0; i < 3; i++)
		TRY(dup2(moved[i], i));
	return close_other_fds((const int[]){ 0, 1, 2 }, 3);
}

/* Shares the caller's memory until the exec, so it takes no lock and runs no handler. */
__attribute__((no_sanitize("address"))) static int exec_child(void *argument)
{
	struct sigaction by_default = { .sa_handler = SIG_DFL };
	struct spawn_args *spawn_args = argument;
	sigset_t none;

	for (int number = 1; number < NSIG; number++)
		sigaction(number, &by_default, NULL);
	sigemptyset(&none);
	if (redirect_stdio(spawn_args->streams) == 0 &&
	    (!spawn_args->own_session || setsid() >= 0) &&
	    sigprocmask(SIG_SETMASK, &none, NULL) == 0)
		execv(spawn_args->path, (char *const *)spawn_args->argv);
	spawn_args->cause = errno;
	return 127;
}

/* posix_spawn() is avoided because another thread could reap the child before pidfd_open(). */
static int spawn(struct spawn_args *spawn_args, int *pidfd)
{
	char *stack = mmap(NULL, CHILD_STACK, PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
	sigset_t all, before;

	if (stack == MAP_FAILED)
		return -1;
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	if (clone(exec_child, stack + CHILD_STACK,
		  SHARE_MEMORY | CLONE_VFORK | CLONE_PIDFD | SIGCHLD, spawn_args, pidfd) < 0)
		spawn_args->cause = errno;
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	munmap(stack, CHILD_STACK);
	errno = spawn_args->cause;
	return spawn_args->cause ? -1 : 0;
}

int subprocess_start(struct subprocess *program, const char *const *argv, const int streams[3],
		     bool own_session, struct vitro_error *err)
{
	struct spawn_args spawn_args = { .argv = argv,
					 .streams = streams,
					 .own_session = own_session };
	AUTO_FREE char *path = NULL;

	TRY(program_find(argv[0], &path, err));
	spawn_args.path = path;
	snprintf(program->name, sizeof(program->name), "%s", path_last_name(path));
	if (spawn(&spawn_args, &program->pidfd) == 0)
		return 0;
	subprocess_finish(program);
	errno = spawn_args.cause;
	return error_from_errno(err, "cannot start %s", path);
}

/* This is PIDFD_GET_INFO, which few distributions' headers define yet. */
struct pidfd_report {
	uint64_t mask;
	uint64_t cgroup;
	uint32_t ids[11];
	int32_t wait_status;
};

#define PIDFD_REPORT _IOWR(0xFF, 11, struct pidfd_report)
#define PIDFD_REPORT_EXIT 8U

static int status_of_reaped(int pidfd)
{
	/* The status appears when the reaper has finished, a moment after waitid() gives up. */
	for (int tries = 0; tries < 100; tries++) {
		struct pidfd_report report = { .mask = PIDFD_REPORT_EXIT };
		int answer = ioctl(pidfd, PIDFD_REPORT, &report);

		if (answer < 0 && errno != ESRCH)
			break;
		if (answer == 0 && (report.mask & PIDFD_REPORT_EXIT))
			return WIFEXITED(report.wait_status) ? WEXITSTATUS(report.wait_status)
							     : 128 + WTERMSIG(report.wait_status);
		clock_sleep(MILLISECOND);
	}
	return -1;
}

static int reap(int pidfd)
{
	siginfo_t info;

	if (TEMP_FAILURE_RETRY(waitid(P_PIDFD, (id_t)pidfd, &info, WEXITED)) < 0)
		return -1;
	return info.si_code == CLD_EXITED ? info.si_status : 128 + info.si_status;
}

static int timed_out(const struct subprocess *program, struct vitro_error *err)
{
	return error_set(err, VITRO_E_TRANSPORT, "%s did not finish in time", program->name);
}

int subprocess_wait(struct subprocess *program, uint64_t deadline, struct vitro_error *err)
{
	int status;

	if (wait_for_fd(program->pidfd, POLLIN, deadline) < 0)
		return timed_out(program, err);
	status = reap(program->pidfd);
	if (status < 0)
		status = status_of_reaped(program->pidfd);
	close_fd(&program->pidfd);
	if (status < 0)
		return with_hint(
			error_set(err, VITRO_E_TRANSPORT, "the exit status of %s was lost",
				  program->name),
			err, "do not ignore SIGCHLD or reap child processes that libvitro started");
	return status;
}

void subprocess_finish(struct subprocess *program)
{
	if (program->pidfd < 0)
		return;
	syscall(SYS_pidfd_send_signal, program->pidfd, SIGKILL, NULL, 0);
	reap(program->pidfd);
	close_fd(&program->pidfd);
}

/* Uses a memfd rather than a pipe, because it takes any amount at once and cannot raise SIGPIPE. */
static int input_file(const struct subprocess_call *call)
{
	AUTO_CLOSE int fd = memfd_create("input", MFD_CLOEXEC);

	if (fd < 0 || write_all(fd, call->input, call->input_size) < 0 ||
	    lseek(fd, 0, SEEK_SET) < 0)
		return -1;
	return take_fd(&fd);
}

/* Reads what the pipe holds now, and closes it at end of file. */
static int drain_pipe(int *fd, struct buffer *out)
{
	int waiting = 0;
	ssize_t got;

	if (*fd < 0)
		return 0;
	TRY(ioctl(*fd, FIONREAD, &waiting));
	got = read_append(*fd, (size_t)waiting + 1, out);
	if (got == 0)
		close_fd(fd);
	return got < 0 && errno != EAGAIN ? -1 : 0;
}

/* Reads until the program exits, not until EOF: it may leave a daemon that holds the pipes. */
static int capture(struct subprocess_call *call, const struct subprocess *program, int *output,
		   int *errors, uint64_t deadline, struct vitro_error *err)
{
	size_t limit = call->output_limit ? call->output_limit : DEFAULT_OUTPUT_LIMIT;
	AUTO_LOOP struct loop loop = { 0 };

	do {
		if (clock_now() >= deadline)
			return timed_out(program, err);
		loop_begin(&loop);
		loop_watch(&loop, program->pidfd, POLLIN);
		loop_watch(&loop, *output, POLLIN);
		loop_watch(&loop, *errors, POLLIN);
		loop_wake_at(&loop, deadline);
		if (loop_wait(&loop) < 0 || drain_pipe(output, &call->output) < 0 ||
		    drain_pipe(errors, &call->errors) < 0)
			return error_from_errno(err, "cannot read from %s", program->name);
		if (call->output.size > limit)
			return error_set(err, VITRO_E_TOO_LARGE, "%s wrote more than %zu bytes",
					 program->name, limit);
		if (call->errors.size > MAX_STDERR)
			buffer_consume(&call->errors, call->errors.size - MAX_STDERR);
	} while (!loop_events(&loop, program->pidfd));
	while (call->errors.size > 0 && call->errors.data[call->errors.size - 1] == '\n')
		buffer_resize(&call->errors, call->errors.size - 1);
	return 0;
}

static int capture_pipe(int *reader, int *writer)
{
	TRY(make_pipe(reader, writer));
	return set_nonblocking(*reader);
}

int subprocess_run(struct subprocess_call *call, struct vitro_error *err)
{
	uint64_t deadline = call->timeout_ms ? clock_after_ms(call->timeout_ms) : NEVER;
	AUTO_SUBPROCESS struct subprocess program = SUBPROCESS_INIT;
	AUTO_CLOSE int input = input_file(call);
	AUTO_CLOSE int output = -1, far_output = -1, errors = -1, far_errors = -1;

	if (input < 0 || capture_pipe(&errors, &far_errors) < 0 ||
	    (!call->output_fd && capture_pipe(&output, &far_output) < 0))
		return error_from_errno(err, "cannot start %s", call->argv[0]);
	TRY(subprocess_start(
		&program, call->argv,
		(const int[]){ input, call->output_fd ? *call->output_fd : far_output, far_errors },
		false, err));
	close_fd(&far_output);
	close_fd(&far_errors);
	TRY(capture(call, &program, &output, &errors, deadline, err));
	return subprocess_wait(&program, NEVER, err);
}

void subprocess_call_release(struct subprocess_call *call)
{
	buffer_release(&call->output);
	buffer_release(&call->errors);
}
