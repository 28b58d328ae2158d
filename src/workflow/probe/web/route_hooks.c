#include "workflow/probe/web/route_hooks.h"

#include <string.h>

#include "base/text/set_text.h"
#include "data/probe/express_routes.js.h"
#include "data/probe/python_routes.py.h"
#include "sandbox/accessors/command.h"
#include "sandbox/accessors/spec.h"
#include "sandbox/files/files.h"

#define DIRECTORY "/tmp/.vitro-hooks"
#define NODE_HOOK DIRECTORY "/express.cjs"
#define MAX_VALUE_SIZE (128U << 10)

static const struct {
	const char *path;
	const char *text;
} hook_files[] = {
	{ NODE_HOOK, DATA_EXPRESS_ROUTES },
	{ DIRECTORY "/sitecustomize.py", DATA_PYTHON_ROUTES },
	/* With a file of this name, Python writes no cache that would count as the server's change.
	 */
	{ DIRECTORY "/__pycache__", "" },
};

static const struct {
	const char *name;
	const char *value;
	const char *separator;
} variables[] = {
	{ "NODE_OPTIONS", "--require=" NODE_HOOK, " " },
	{ "PYTHONPATH", DIRECTORY, ":" },
};

/* Only the sandbox knows the variables of such an image. Returns whether it could tell. */
static int ask_sandbox(const struct probe_session *session, const char *name, char **value,
		       struct vitro_error *err)
{
	AUTO_COMMAND struct vitro_command *command = NULL;
	AUTO_RESULT struct vitro_result *result = NULL;
	const char *output;

	TRY(command_make(WORDS("printenv", name), probe_session_timeout_ms(session), MAX_VALUE_SIZE,
			 command_cancel(session->model), &command, err));
	if (vitro_sandbox_exec(session->sandbox, command, &result, NULL) < 0 ||
	    vitro_result_outcome(result) != VITRO_EXITED || vitro_result_exit_code(result) > 1)
		return 0;
	output = vitro_result_output(result, VITRO_STDOUT, NULL);
	*value = strndup(output, strcspn(output, "\n"));
	return *value ? 1 : error_no_memory(err);
}

/* Returns whether the variable's value is known. */
static int find_value(const struct probe_session *session, const char *name, char **value,
		      struct vitro_error *err)
{
	AUTO_SANDBOX_CONFIG struct sandbox_config config = { 0 };

	if (env_get(command_secret_env(session->model), name))
		return 0;
	if (sandbox_engine(session->sandbox)->has_opaque_images)
		return ask_sandbox(session, name, value, err);
	TRY(sandbox_load_config(session->sandbox, &config, NULL, err));
	TRY(set_text(value, env_get(&config.settings.env, name), err));
	return 1;
}

int route_hooks_variables(const struct probe_session *session, struct strlist *env,
			  struct vitro_error *err)
{
	for (size_t i = 0; i < ARRAY_SIZE(variables); i++) {
		AUTO_FREE char *own = NULL;
		int is_known;

		TRY(is_known = find_value(session, variables[i].name, &own, err));
		if (is_known &&
		    strlist_take(env,
				 format_text("%s=%s%s%s", variables[i].name, variables[i].value,
					     own && own[0] ? variables[i].separator : "",
					     own ? own : "")) < 0)
			return error_no_memory(err);
	}
	return 0;
}

int route_hooks_install(const struct vitro_sandbox *sandbox, struct change_set *files,
			struct vitro_error *err)
{
	for (size_t i = 0; i < ARRAY_SIZE(hook_files); i++)
		TRY(vitro_sandbox_write_file(sandbox, hook_files[i].path, hook_files[i].text,
					     strlen(hook_files[i].text), err));
	return change_set_mark(files, sandbox_control_fd(sandbox), err);
}

int route_hooks_remove(const struct vitro_sandbox *sandbox, struct change_set *files,
		       struct vitro_error *err)
{
	for (size_t i = 0; i < ARRAY_SIZE(hook_files); i++)
		files_remove(sandbox_control_fd(sandbox), hook_files[i].path, NULL);
	files_remove(sandbox_control_fd(sandbox), DIRECTORY, NULL);
	return change_set_mark(files, sandbox_control_fd(sandbox), err);
}
