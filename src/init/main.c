/*
 * vitro-init: all of vitro that runs outside the caller's process. It is static, so that it works
 * in any image, and the library starts it from memory.
 *
 *	caller          host                     sandbox
 *
 *	library ──────── keeper ────────────── supervisor (PID 1)
 *	   │                                      │   ├── programs
 *	   └────────────control socket────────────┘   └── workers
 *
 * The keeper makes the sandbox and removes it. It also does what must stay on the host: listening
 * on published ports and writing logs. Each of the three notices the death of the one before it.
 */
#include <signal.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "fs/path.h"
#include "init/container/bridge.h"
#include "init/container/container_main.h"
#include "init/container/select_supervisor.h"
#include "init/helper_task.h"
#include "init/local/launcher.h"
#include "init/native/launcher.h"
#include "init/pod/stdio_handoff.h"

/* The program was executed through /proc/self/fd, and that descriptor is still open. */
static void close_own_file(void)
{
	// NOLINTNEXTLINE(performance-no-int-to-ptr)
	const char *path = (const char *)getauxval(AT_EXECFN);

	if (path && path_is_within(path, "/proc/self/fd"))
		close((int)strtol(path_last_name(path), NULL, 10));
}

/*
 * glibc's posix_spawn() leaves its two internal signals ignored, and its sigaction() refuses to
 * change them.
 */
static void reset_internal_signals(void)
{
	const unsigned long by_default[4] = { 0 };

	for (int number = 32; number <= 33; number++)
		syscall(SYS_rt_sigaction, number, by_default, NULL, NSIG / 8);
}

int main(int argc, char **argv)
{
	const char *role = argc > 1 ? argv[1] : "";

	close_own_file();
	prctl(PR_SET_NAME, INIT_NAME);
	reset_internal_signals();
	signal(SIGPIPE, SIG_IGN);
	umask(022);
	if (strcmp(role, "native") == 0)
		return keeper_main(&native_launcher);
	if (strcmp(role, "container") == 0)
		return keeper_main(&container_launcher);
	if (strcmp(role, "local") == 0)
		return keeper_main(&local_launcher);
	if (strcmp(role, CONTAINER_MAIN_ROLE) == 0) {
		select_supervisor(argc, argv);
		return container_main();
	}
	if (strcmp(role, "attached") == 0)
		return attached_main();
	if (strcmp(role, "pod") == 0)
		return pod_main();
	if (strcmp(role, "listener") == 0)
		return listener_main();
	if (strcmp(role, "stdio-handoff") == 0)
		return stdio_handoff_main();
	if (strcmp(role, "unlink-self") == 0)
		return unlink(argv[0]) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
	if (strcmp(role, "helper-task") == 0)
		return helper_task_main();
	return EXIT_FAILURE;
}
