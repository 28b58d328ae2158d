#include "frontend/cli/output/pager.h"

#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "fs/program.h"

static bool has_less(void)
{
	const char *dirs = getenv("PATH");
	char path[PATH_MAX];

	while (search_path_next(&dirs, "less", path, sizeof(path)))
		if (is_executable_file(path))
			return true;
	return false;
}

FILE *pager_open(void)
{
	const char *pager = getenv("PAGER");
	FILE *out;

	if (!isatty(STDOUT_FILENO) || (pager ? !*pager : !has_less()))
		return stdout;
	/* As for Git, less passes colours on, and leaves at once if the text fits the screen. */
	setenv("LESS", "FRX", false);
	fflush(stdout);
	/* NOLINTNEXTLINE(cert-env33-c): PAGER is a shell command by convention. */
	out = popen(pager ? pager : "less -R", "we");
	return out ? out : stdout;
}

void pager_close(FILE *out)
{
	sighandler_t interrupt, broken_pipe;

	if (out == stdout)
		return;
	/* Ctrl-C is the pager's to handle, and the user may leave it before the end. */
	interrupt = signal(SIGINT, SIG_IGN);
	broken_pipe = signal(SIGPIPE, SIG_IGN);
	pclose(out);
	signal(SIGPIPE, broken_pipe);
	signal(SIGINT, interrupt);
}
