#include "frontend/cli/host_tool.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "frontend/cli/local_file.h"
#include "frontend/cli/output/message.h"
#include "frontend/cli/output/text.h"
#include "fs/path.h"
#include "fs/program.h"

#define SYSTEM_PATH "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

/*
 * Returns the allocated path of `program`, or NULL. `program` is a bare name, or the full path of
 * something in a directory on PATH.
 */
static char *find_on_path(const char *program)
{
	const char *name = basename(program);
	const char *dirs = getenv("PATH");
	char candidate[PATH_MAX];

	while (search_path_next(&dirs, name, candidate, sizeof(candidate))) {
		AUTO_FREE char *found = candidate[0] == '/' ? path_clean("/", candidate) : NULL;

		if (found && is_executable_file(found) &&
		    (name == program || strcmp(found, program) == 0))
			return take_pointer(&found);
	}
	return NULL;
}

static bool has_entry(const char *directory, const char *name)
{
	AUTO_FREE char *path = path_clean(directory, name);

	return path && access(path, F_OK) == 0;
}

/*
 * Whether `directory` holds much more than one tool: it is the home directory, an ancestor of it,
 * or ~/.local.
 */
static bool is_too_wide(const char *directory)
{
	const char *home = getenv("HOME");

	return strcmp(directory, "/") == 0 || (home && path_is_within(home, directory)) ||
	       strcmp(basename(directory), ".local") == 0;
}

/*
 * Finds the smallest tree that a tool needs: its prefix if that has libraries, else its directory,
 * else the file itself.
 */
static char *find_installation(const char *tool)
{
	AUTO_FREE char *prefix = path_clean(tool, "../..");
	AUTO_FREE char *directory = path_clean(tool, "..");

	if (!prefix || !directory)
		return NULL;
	if (!is_too_wide(prefix) && (has_entry(prefix, "lib") || has_entry(prefix, "libexec")))
		return take_pointer(&prefix);
	return is_too_wide(directory) ? strdup(tool) : take_pointer(&directory);
}

static void write_mount_flags(const char *root)
{
	fputs(" --allow-path ", stderr);
	text_write_quoted(stderr, root);
	fputs(" -v ", stderr);
	text_write_quoted(stderr, root);
	fputc(':', stderr);
	text_write_quoted(stderr, root);
}

static void write_flags(const char *tool)
{
	AUTO_FREE char *root = find_installation(tool);
	AUTO_FREE char *directory = path_clean(tool, "..");
	AUTO_FREE char *target = realpath(tool, NULL);

	if (!root || !directory)
		return;
	write_mount_flags(root);
	/* In a virtual environment, the interpreter is a symbolic link to another installation. */
	if (target && !path_is_within(target, root) && !local_file_is_system(target)) {
		AUTO_FREE char *target_root = find_installation(target);

		if (target_root)
			write_mount_flags(target_root);
	}
	fputs(" -e PATH=", stderr);
	text_write_quoted(stderr, directory);
	fputs(":" SYSTEM_PATH, stderr);
}

bool host_tool_hint(const struct job *job, const char *program)
{
	AUTO_FREE char *tool = find_on_path(program);

	if (!tool || local_file_is_system(tool))
		return false;
	print_message(
		"on this machine it is %s, outside the system directories that a sandbox gets",
		tool);
	fputs(job->sandbox ? "hint: start the sandbox with" : "hint: add", stderr);
	write_flags(tool);
	fputc('\n', stderr);
	return true;
}
