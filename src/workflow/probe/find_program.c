/* Finds a program in the sandbox as a shell would, without running anything. */
#include <string.h>

#include "base/text/slice.h"
#include "fs/path.h"
#include "sandbox/accessors/command.h"
#include "sandbox/accessors/spec.h"
#include "sandbox/files/files.h"
#include "workflow/probe/session.h"

bool probe_session_has_file(const struct probe_session *session, const char *path)
{
	AUTO_BUFFER struct buffer bytes = { 0 };
	struct vitro_error failure;
	const int status = files_read(sandbox_control_fd(session->sandbox), path, 1,
				      &(struct strlist){ 0 }, &bytes, &failure);

	return status == 0 || status == VITRO_E_TOO_LARGE;
}

int probe_session_find_program(const struct probe_session *session, const char *name, char **path,
			       struct vitro_error *err)
{
	AUTO_SANDBOX_CONFIG struct sandbox_config config = { 0 };
	const char *directories = env_get(command_env(session->model), "PATH");

	*path = NULL;
	if (!session->sandbox)
		return 0;
	TRY(sandbox_load_config(session->sandbox, &config, NULL, err));
	if (!directories)
		directories = env_get(&config.settings.env, "PATH");
	if (strchr(name, '/'))
		directories = name[0] == '/' ? "/" : ".";
	for (struct slice rest = slice_of(directories ? directories : DEFAULT_PATH);
	     rest.size > 0;) {
		const struct slice directory = slice_split(&rest, ':');
		AUTO_FREE char *joined =
			format_text("%.*s/%s", (int)directory.size, directory.at, name);
		AUTO_FREE char *clean =
			joined ? path_clean(sandbox_workdir(session->sandbox), joined) : NULL;

		if (!clean)
			return error_no_memory(err);
		if (probe_session_has_file(session, clean)) {
			*path = take_pointer(&clean);
			break;
		}
	}
	return 0;
}
