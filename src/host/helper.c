#include "host/helper.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/cpu.h"
#include "base/descriptor.h"
#include "base/io.h"
#include "base/missing.h"
#include "host/id_map.h"
#include "host/init_binary.h"

/*
 * Descriptors are first duplicated to higher numbers, since one may occupy another's target. Every
 * other descriptor of the caller is closed.
 */
static int add_fd_actions(posix_spawn_file_actions_t *actions, const int *fds, int count)
{
	int high = FD_KEEPER_CONN + count;
	int failed = 0;

	for (int i = 0; i < count; i++)
		if (fds[i] >= high)
			high = fds[i] + 1;
	for (int i = 0; i < count; i++)
		if (fds[i] >= 0)
			failed |= posix_spawn_file_actions_adddup2(actions, fds[i], high + i);
	failed |= posix_spawn_file_actions_addopen(actions, STDIN_FILENO, "/dev/null", O_RDWR, 0);
	failed |= posix_spawn_file_actions_adddup2(actions, STDIN_FILENO, STDOUT_FILENO);
	failed |= posix_spawn_file_actions_adddup2(actions, STDIN_FILENO, STDERR_FILENO);
	for (int i = 0; i < count; i++)
		failed |= posix_spawn_file_actions_adddup2(
			actions, fds[i] >= 0 ? high + i : STDIN_FILENO, FD_KEEPER_CONN + i);
	failed |= posix_spawn_file_actions_addclosefrom_np(actions, FD_KEEPER_CONN + count);
	return failed ? EMFILE : 0;
}

/*
 * The last of `fds` is the executable. It runs in its own session, so it gets no signals from the
 * terminal. Returns an errno.
 */
static int spawn(pid_t *pid, const char *role, const int *fds, int count)
{
	char *const argv[] = { (char *)INIT_NAME, (char *)role, NULL };
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	sigset_t signals;
	int status;

	posix_spawn_file_actions_init(&actions);
	posix_spawnattr_init(&attributes);
	sigemptyset(&signals);
	posix_spawnattr_setsigmask(&attributes, &signals);
	sigfillset(&signals);
	posix_spawnattr_setsigdefault(&attributes, &signals);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK |
						      POSIX_SPAWN_SETSIGDEF);
	status = add_fd_actions(&actions, fds, count);
	if (status == 0)
		status = posix_spawn(pid, path_of_fd(FD_KEEPER_CONN + count - 1).text, &actions,
				     &attributes, argv, argv + 2);
	posix_spawnattr_destroy(&attributes);
	posix_spawn_file_actions_destroy(&actions);
	return status;
}

int helper_start(struct helper *helper, const char *role, const int *fds, size_t count,
		 struct vitro_error *err)
{
	AUTO_CLOSE int own = helper->program < 0 ? init_binary_copy() : -1;
	const int program = helper->program < 0 ? own : helper->program;
	AUTO_FREE int *all = calloc(count + 2, sizeof(*all));
	AUTO_CLOSE int far = -1;

	if (program < 0 && errno == EACCES)
		return with_hint(error_with_errno(err, VITRO_E_ENGINE_UNAVAILABLE,
						  "cannot load " INIT_NAME " into memory"),
				 err, "sudo sysctl -w vm.memfd_noexec=1");
	if (program < 0 || !all ||
	    make_socket_pair(SOCK_STREAM, &helper->keeper_conn.request_fd, &far) < 0)
		return error_from_errno(err, "cannot start " INIT_NAME);
	all[0] = far;
	for (size_t i = 0; i < count; i++)
		all[i + 1] = fds[i];
	all[count + 1] = program;
	errno = spawn(&helper->pid, role, all, (int)count + 2);
	if (errno != 0)
		return error_from_errno(err, "cannot start " INIT_NAME);
	/* It waits for a first frame, so it cannot have ended and been reaped by the caller yet. */
	helper->pidfd = (int)syscall(SYS_pidfd_open, helper->pid, 0);
	if (helper->pidfd >= 0) {
		/* Otherwise it would queue for this CPU, which is about to build its plan. */
		move_to_another_cpu(helper->pid);
		return 0;
	}
	error_describe(err, VITRO_E_IO, errno, "cannot watch " INIT_NAME);
	request_close(&helper->keeper_conn);
	TEMP_FAILURE_RETRY(waitpid(helper->pid, NULL, 0));
	return VITRO_E_IO;
}

int helper_send_plan(const struct request *keeper_conn, const struct plan *plan,
		     struct vitro_error *err)
{
	if (frame_send(keeper_conn->request_fd, FRAME_LAUNCH, plan_codec, plan) == 0)
		return 0;
	return errno == E2BIG ? error_set(err, VITRO_E_TOO_LARGE, "the environment is too large")
			      : error_with_errno(err, VITRO_E_TRANSPORT, "cannot reach " INIT_NAME);
}

void helper_finish(struct helper *helper)
{
	int keeper_conn = helper->keeper_conn.request_fd;
	siginfo_t info;

	/*
	 * A detached keeper is not our child, but its end of the connection closes when it exits.
	 */
	if (keeper_conn >= 0 && shutdown(keeper_conn, SHUT_WR) == 0)
		wait_for_fd(keeper_conn, POLLRDHUP, NEVER);
	request_close(&helper->keeper_conn);
	if (helper->pidfd >= 0)
		TEMP_FAILURE_RETRY(waitid(P_PIDFD, (id_t)helper->pidfd, &info, WEXITED));
	close_fd(&helper->pidfd);
}

int helper_task_start_as(struct helper *helper, const struct helper_task *task, const int *fds,
			 size_t count, struct vitro_error *err)
{
	TRY(helper_start(helper, "helper-task", fds, count, err));
	if (frame_send(helper->keeper_conn.request_fd, FRAME_LAUNCH, helper_task_codec, task) < 0)
		return error_from_errno(err, "cannot reach " INIT_NAME);
	return 0;
}

/* `task` has no ids yet, and its paths are borrowed. */
static int start_task(struct helper *helper, struct helper_task task, const int *fds, size_t count,
		      struct vitro_error *err)
{
	int status = id_maps_choose(0, 0, false, &task.ids, err);

	if (status == 0)
		status = helper_task_start_as(helper, &task, fds, count, err);
	wire_free(id_maps_codec, &task.ids);
	return status;
}

int helper_task_start(struct helper *helper, enum helper_task_kind kind, const int *fds,
		      size_t count, struct vitro_error *err)
{
	return start_task(helper, (struct helper_task){ .kind = kind }, fds, count, err);
}

int helper_task_wait(struct helper *helper, struct vitro_error *err)
{
	uint32_t count = 0;

	TRY(request_answer(&helper->keeper_conn, number_codec, &count, NEVER, err));
	return (int)(count & INT32_MAX);
}

int helper_measure(int dir, const struct strlist *paths, struct tree_sizes *sizes,
		   struct vitro_error *err)
{
	const struct helper_task task = { .kind = HELPER_TASK_MEASURE, .paths = *paths };
	AUTO_HELPER struct helper helper = HELPER_INIT;

	TRY(start_task(&helper, task, &dir, 1, err));
	return request_answer(&helper.keeper_conn, tree_sizes_codec, sizes, NEVER, err);
}
