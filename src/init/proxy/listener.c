#include "init/proxy/listener.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/descriptor.h"
#include "init/proxy/connection.h"
#include "net/attempts.h"

static void cancel_accept(struct gate *gate)
{
	request_close(&gate->waiting);
	close_fds(gate->pipes, 2);
}

static void request_accept(struct gate *gate)
{
	int far[2] = { -1, -1 };

	if (make_pipe(&far[0], &gate->pipes[1]) < 0 || make_pipe(&gate->pipes[0], &far[1]) < 0 ||
	    request_open(&gate->waiting, gate->door, FRAME_ACCEPT, NULL, NULL, far, 2, NULL) < 0) {
		cancel_accept(gate);
		gate->resume_at = clock_after_ms(100);
	}
	close_fds(far, 2);
}

int gate_open(struct gate *gate, const struct plan *plan, int door, struct vitro_error *err)
{
	AUTO_CLOSE int attempts = -1;

	if (plan->settings.network != NETWORK_ALLOW_LIST || !plan->takes_commands)
		return 0;
	attempts = openat(FD_STATE, ATTEMPTS_FILE, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
	if (attempts < 0)
		return error_from_errno(err, "cannot make the record of connections");
	*gate = (struct gate){ &plan->network, door, REQUEST_INIT, .pipes = { -1, -1 } };
	request_accept(gate);
	return 0;
}

static void end_connection(struct gate *gate, size_t index)
{
	/* Kill its children too. The process group ID cannot be reused until it is reaped. */
	kill(-gate->passages[index].pid, SIGKILL);
	kill(gate->passages[index].pid, SIGKILL);
	waitpid(gate->passages[index].pid, NULL, 0);
	close_fd(&gate->passages[index].pidfd);
	gate->passages[index] = gate->passages[--gate->count];
}

static void fork_connection(struct gate *gate)
{
	const int keep[] = { STDIN_FILENO,	    STDOUT_FILENO,  STDERR_FILENO, FD_STATE,
			     gate->waiting.control, gate->pipes[0], gate->pipes[1] };
	pid_t pid = fork();

	if (pid == 0) {
		if (setpgid(0, 0) == 0 && close_other_fds(keep, ARRAY_SIZE(keep)) == 0)
			passage_serve(gate->plan, gate->pipes[0], gate->pipes[1],
				      gate->waiting.control);
		_exit(EXIT_SUCCESS);
	}
	if (pid < 0)
		return;
	gate->passages[gate->count].pid = pid;
	gate->passages[gate->count].pidfd = (int)syscall(SYS_pidfd_open, pid, 0);
	if (gate->passages[gate->count++].pidfd < 0)
		end_connection(gate, gate->count - 1);
}

void gate_watch(const struct gate *gate, struct loop *loop)
{
	if (!gate->plan)
		return;
	loop_watch(loop, gate->waiting.control, POLLIN);
	if (gate->resume_at)
		loop_wake_at(loop, gate->resume_at);
	for (size_t i = 0; i < gate->count; i++)
		loop_watch(loop, gate->passages[i].pidfd, POLLIN);
}

void gate_step(struct gate *gate, const struct loop *loop)
{
	if (!gate->plan)
		return;
	for (size_t i = gate->count; i-- > 0;)
		if (loop_events(loop, gate->passages[i].pidfd))
			end_connection(gate, i);
	if (loop_events(loop, gate->waiting.control)) {
		if (request_answer(&gate->waiting, NULL, NULL, clock_after_ms(100), NULL) == 0)
			fork_connection(gate);
		else
			gate->resume_at = clock_after_ms(100);
		cancel_accept(gate);
	}
	if (gate->resume_at && clock_now() >= gate->resume_at)
		gate->resume_at = 0;
	if (gate->waiting.control < 0 && !gate->resume_at && gate->count < GATE_WIDTH)
		request_accept(gate);
}

void gate_close(struct gate *gate)
{
	if (!gate->plan)
		return;
	cancel_accept(gate);
	while (gate->count > 0)
		end_connection(gate, 0);
}
