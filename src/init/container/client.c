#include "init/container/client.h"

#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/io.h"
#include "init/host_program.h"

#define CLIENT_EXIT_MS 20000
#define LARGEST_OUTPUT (64U << 10)

pid_t client_start(const struct container_plan *plan, const struct strlist *argv,
		   const int streams[3])
{
	return host_program_start(argv->items, plan->env.items, streams, streams ? 3 : 0);
}

bool client_finish(pid_t pid, int output)
{
	const uint64_t deadline = clock_after_ms(CLIENT_EXIT_MS);
	AUTO_CLOSE int pidfd = (int)syscall(SYS_pidfd_open, pid, 0);
	int status = -1;

	discard_input(output, deadline);
	if (pidfd < 0 || wait_for_fd(pidfd, POLLIN, deadline) < 0)
		kill(pid, SIGKILL);
	waitpid(pid, &status, 0);
	return status == 0;
}

bool client_run(const struct container_plan *plan, const struct strlist *argv,
		struct buffer *output)
{
	AUTO_CLOSE int file = memfd_create("output", MFD_CLOEXEC);
	const int streams[3] = { STDIN_FILENO, file, STDERR_FILENO };
	const pid_t pid = client_start(plan, argv, output ? streams : NULL);

	if (pid <= 0 || !client_finish(pid, -1))
		return false;
	return !output ||
	       (lseek(file, 0, SEEK_SET) == 0 && read_to_end(file, LARGEST_OUTPUT, output) == 0);
}
