#include "init/local/launcher.h"

#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/descriptor.h"
#include "init/supervisor/supervisor.h"
#include "proto/request.h"

static int supervise(struct plan *plan, int owner)
{
	const int keep[] = {
		STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO, FD_CONTROL, FD_LEASE, owner
	};
	struct supervisor_options options = { .owner = owner,
					      .control_fd = FD_CONTROL,
					      .settings = &plan->settings };
	struct limit *limits = plan->settings.limits;
	struct supervisor *sup = NULL;
	struct exit_reason exit_reason;
	struct launched launched;
	struct vitro_error err;
	int status;

	close_other_fds(keep, ARRAY_SIZE(keep));
	memset(options.sandbox_cgroup.dirs, -1, sizeof(options.sandbox_cgroup.dirs));
	/* The program can write anywhere on the machine, so its disk usage cannot be measured. */
	for (enum vitro_limit i = 0; i < LIMIT_COUNT; i++)
		limits[i].enforcer = i == VITRO_DISK ? BY_NONE : BY_WATCHDOG;
	status = supervisor_create(&options, &sup, &err);
	launched = launched_from(&plan->settings);
	answer_send(owner, status, readiness_codec, &launched, &err);
	if (status < 0)
		return EXIT_FAILURE;
	supervisor_run(sup, &exit_reason);
	supervisor_kill_all(sup);
	return EXIT_SUCCESS;
}

static int create(struct plan *plan, void **created, int *owner, struct launched *launched,
		  struct vitro_error *err)
{
	AUTO_CLOSE int far = -1;

	if (make_socket_pair(SOCK_SEQPACKET, owner, &far) < 0 || (launched->pid = fork()) < 0)
		return error_from_errno(err, "cannot start the supervisor");
	if (launched->pid == 0)
		_exit(supervise(plan, far));
	*created = owner;
	close_fd(&far);
	close(FD_CONTROL);
	return keeper_await(*owner, launched, err);
}

/* It is asked to end, not killed: no namespace would take its children with it. */
static void destroy(const struct plan *plan, void *owner)
{
	(void)plan;
	if (owner && shutdown(*(int *)owner, SHUT_RDWR) == 0)
		wait(NULL);
}

const struct launcher local_launcher = { .create = create, .destroy = destroy };
