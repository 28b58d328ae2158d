#include "frontend/cli/host_tool.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "frontend/cli/local_file.h"
#include "frontend/cli/output/message.h"
#include "frontend/cli/output/text.h"
#include "fs/path.h"
#include "fs/program.h"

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

bool host_tool_hint(const struct job *job, const char *program)
{
	AUTO_FREE char *tool = find_on_path(program);
	AUTO_FREE char *file = tool ? realpath(tool, NULL) : NULL;

	if (!file || (local_file_is_system(tool) && local_file_is_system(file)))
		return false;
	print_message(
		"on this machine it is %s, outside the system directories that a sandbox gets",
		local_file_is_system(tool) ? file : tool);
	fputs(job->sandbox ? "hint: start the sandbox with --tool " : "hint: add --tool ", stderr);
	text_write_quoted(stderr, program);
	fputc('\n', stderr);
	return true;
}
