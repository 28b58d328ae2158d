/*
 * vitro-init: all of vitro that runs outside the caller's process. It is static, so that it works
 * in any image, and the library starts it from memory.
 *
 *	caller          host                     sandbox
 *
 *	library ─tether─ keeper ─owner's door─ supervisor (PID 1)
 *	   │                                      │   ├── programs
 *	   └───────────────door───────────────────┘   └── workers
 *
 * The keeper makes the sandbox and removes it. It also does what must stay on the host: listening
 * on published ports and writing logs. Each of the three notices the death of the one before it.
 */
#include <signal.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/prctl.h>
#include <sys/stat.h>

#include "base/path.h"
#include "init/chore.h"
#include "init/keeper/keeper.h"
#include "init/native/launcher.h"

/* It was started by a descriptor's path, and that descriptor is still open. */
static void close_own_file(void)
{
	// NOLINTNEXTLINE(performance-no-int-to-ptr)
	const char *path = (const char *)getauxval(AT_EXECFN);

	if (path && path_is_within(path, "/proc/self/fd"))
		close((int)strtol(path_last_name(path), NULL, 10));
}

int main(int argc, char **argv)
{
	const char *role = argc > 1 ? argv[1] : "";

	close_own_file();
	prctl(PR_SET_NAME, INIT_NAME);
	signal(SIGPIPE, SIG_IGN);
	umask(022);
	if (strcmp(role, "native") == 0)
		return keeper_main(&native_launcher);
	if (strcmp(role, "chore") == 0)
		return chore_main();
	return EXIT_FAILURE;
}
