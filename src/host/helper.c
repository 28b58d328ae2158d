#include "host/helper.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/cpu.h"
#include "base/descriptor.h"
#include "base/io.h"
#include "base/path.h"
#include "host/ids.h"

#ifndef MFD_EXEC
#define MFD_EXEC 0x10U
#endif

extern const char vitro_init_start[];
extern const char vitro_init_end[];

const void *helper_image(size_t *size)
{
	*size = (size_t)((uintptr_t)vitro_init_end - (uintptr_t)vitro_init_start);
	return vitro_init_start;
}

/*
 * Sealed, so that nothing in a sandbox can rewrite the program that supervises it. It was never
 * mapped, so F_SEAL_WRITE would add nothing, and that fails when the kernel is holding a page.
 */
static int load_program(int above)
{
	const unsigned flags = MFD_CLOEXEC | MFD_ALLOW_SEALING;
	AUTO_CLOSE int file = memfd_create(INIT_NAME, flags | MFD_EXEC);
	size_t size;
	const void *image = helper_image(&size);

	if (file < 0 && errno == EINVAL)
		file = memfd_create(INIT_NAME, flags);
	if (file < 0 || write_all(file, image, size) < 0 ||
	    fcntl(file, F_ADD_SEALS,
		  F_SEAL_FUTURE_WRITE | F_SEAL_GROW | F_SEAL_SHRINK | F_SEAL_SEAL) < 0)
		return -1;
	return fcntl(file, F_DUPFD_CLOEXEC, above);
}

/*
 * The descriptors go to their places by way of higher numbers, since one may be in another's
 * place. The program follows them, and all else that the caller has open is closed.
 */
static int arrange(posix_spawn_file_actions_t *actions, const int *fds, int count, int program)
{
	int high = program + 1;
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
			actions, fds[i] >= 0 ? high + i : STDIN_FILENO, FD_TETHER + i);
	failed |= posix_spawn_file_actions_adddup2(actions, program, FD_TETHER + count);
	failed |= posix_spawn_file_actions_addclosefrom_np(actions, FD_TETHER + count + 1);
	return failed ? EMFILE : 0;
}

/* Returns an errno. In a session of its own, it gets none of the terminal's signals. */
static int spawn(pid_t *pid, const char *role, const int *fds, int count, int program)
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
	status = arrange(&actions, fds, count, program);
	if (status == 0)
		status = posix_spawn(pid, path_of_fd(FD_TETHER + count).text, &actions, &attributes,
				     argv, argv + 2);
	posix_spawnattr_destroy(&attributes);
	posix_spawn_file_actions_destroy(&actions);
	return status;
}

int helper_start(struct helper *helper, const char *role, const int *fds, size_t count,
		 struct vitro_error *err)
{
	AUTO_CLOSE int program = load_program(FD_TETHER + (int)count + 2);
	AUTO_FREE int *all = calloc(count + 1, sizeof(*all));
	AUTO_CLOSE int far = -1;

	if (program < 0 && errno == EACCES)
		return with_hint(error_with_errno(err, VITRO_E_ENGINE_UNAVAILABLE,
						  "cannot load " INIT_NAME " into memory"),
				 err, "sudo sysctl -w vm.memfd_noexec=1");
	if (program < 0 || !all || make_socket_pair(SOCK_STREAM, &helper->tether.control, &far) < 0)
		return error_from_errno(err, "cannot start " INIT_NAME);
	all[0] = far;
	for (size_t i = 0; i < count; i++)
		all[i + 1] = fds[i];
	errno = spawn(&helper->pid, role, all, (int)count + 1, program);
	if (errno != 0)
		return error_from_errno(err, "cannot start " INIT_NAME);
	/* It waits for a first frame, so it cannot have ended and been reaped by the caller yet. */
	helper->pidfd = (int)syscall(SYS_pidfd_open, helper->pid, 0);
	if (helper->pidfd >= 0) {
		/* It would wait for this CPU, on which its plan is still to be made. */
		move_to_another_cpu(helper->pid);
		return 0;
	}
	error_describe(err, VITRO_E_IO, errno, "cannot watch " INIT_NAME);
	request_close(&helper->tether);
	TEMP_FAILURE_RETRY(waitpid(helper->pid, NULL, 0));
	return VITRO_E_IO;
}

int helper_send_plan(const struct request *tether, const struct plan *plan, struct vitro_error *err)
{
	if (frame_send(tether->control, FRAME_LAUNCH, plan_codec, plan) == 0)
		return 0;
	return errno == E2BIG ? error_set(err, VITRO_E_TOO_LARGE, "the environment is too large")
			      : error_with_errno(err, VITRO_E_TRANSPORT, "cannot reach " INIT_NAME);
}

void helper_finish(struct helper *helper)
{
	int tether = helper->tether.control;
	siginfo_t info;

	/* A keeper that has detached is no child, but its end of the tether closes when it ends. */
	if (tether >= 0 && shutdown(tether, SHUT_WR) == 0)
		wait_for_fd(tether, POLLRDHUP, NEVER);
	request_close(&helper->tether);
	if (helper->pidfd >= 0)
		TEMP_FAILURE_RETRY(waitid(P_PIDFD, (id_t)helper->pidfd, &info, WEXITED));
	close_fd(&helper->pidfd);
}

int chore_start(struct helper *helper, enum chore_kind kind, const int *fds, size_t count,
		struct vitro_error *err)
{
	struct chore chore = { .kind = kind };
	int status = ids_choose(0, 0, false, &chore.ids, err);

	if (status == 0)
		status = helper_start(helper, "chore", fds, count, err);
	if (status == 0 &&
	    frame_send(helper->tether.control, FRAME_LAUNCH, chore_codec, &chore) < 0)
		status = error_from_errno(err, "cannot reach " INIT_NAME);
	wire_free(chore_codec, &chore);
	return status;
}

int chore_wait(struct helper *helper, struct vitro_error *err)
{
	uint32_t count = 0;

	TRY(request_answer(&helper->tether, number_codec, &count, NEVER, err));
	return (int)(count & INT32_MAX);
}
