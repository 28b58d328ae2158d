#include "frontend/cli/host_tool.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "frontend/cli/args/lexical.h"
#include "frontend/cli/output/message.h"
#include "frontend/cli/output/text.h"

#define SYSTEM_PATH "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

static bool is_executable(const char *path)
{
	struct stat status;

	return stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0;
}

/* `program` is a bare name, or the full path of something in a directory on PATH. */
static bool find_on_path(const char *program, char found[PATH_MAX])
{
	const char *name = basename(program);
	const char *entry = getenv("PATH");

	for (size_t size; entry && *entry; entry += size + (entry[size] == ':')) {
		char candidate[PATH_MAX];

		size = strcspn(entry, ":");
		if (*entry != '/' ||
		    snprintf(candidate, PATH_MAX, "%.*s/%s", (int)size, entry, name) >= PATH_MAX)
			continue;
		if (lexical_resolve("/", candidate, found) && is_executable(found) &&
		    (name == program || strcmp(found, program) == 0))
			return true;
	}
	return false;
}

static bool has_entry(const char *directory, const char *name)
{
	char path[PATH_MAX];

	return lexical_resolve(directory, name, path) && access(path, F_OK) == 0;
}

/*
 * Whether `directory` holds much more than one tool: it is the home directory, an ancestor of it,
 * or ~/.local.
 */
static bool is_too_wide(const char *directory)
{
	const char *home = getenv("HOME");

	return strcmp(directory, "/") == 0 || (home && lexical_below(directory, home)) ||
	       strcmp(basename(directory), ".local") == 0;
}

/*
 * Finds the smallest tree that a tool needs: its prefix if that has libraries, else its directory,
 * else the file itself.
 */
static void find_installation(const char *tool, char root[PATH_MAX])
{
	lexical_resolve(tool, "../..", root);
	if (!is_too_wide(root) && (has_entry(root, "lib") || has_entry(root, "libexec")))
		return;
	lexical_resolve(tool, "..", root);
	if (is_too_wide(root))
		lexical_resolve(tool, ".", root);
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
	char root[PATH_MAX], target[PATH_MAX], directory[PATH_MAX];

	find_installation(tool, root);
	write_mount_flags(root);
	/* In a virtual environment, the interpreter is a symbolic link to another installation. */
	if (realpath(tool, target) && !lexical_below(root, target) && !lexical_is_system(target)) {
		find_installation(target, root);
		write_mount_flags(root);
	}
	lexical_resolve(tool, "..", directory);
	fputs(" -e PATH=", stderr);
	text_write_quoted(stderr, directory);
	fputs(":" SYSTEM_PATH, stderr);
}

bool host_tool_hint(const struct job *job, const char *program)
{
	char tool[PATH_MAX];

	if (!find_on_path(program, tool) || lexical_is_system(tool))
		return false;
	print_message(
		"on this machine it is %s, outside the system directories that a sandbox gets",
		tool);
	fputs(job->sandbox ? "hint: start the sandbox with" : "hint: add", stderr);
	write_flags(tool);
	fputc('\n', stderr);
	return true;
}
