/* Starts or resumes an agent's sandbox, and prepares the command that runs the agent. */
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>

#include "base/text/affix.h"
#include "fs/path.h"
#include "host/home.h"
#include "host/subprocess.h"
#include "net/endpoint.h"
#include "sandbox/accessors/command.h"
#include "sandbox/accessors/sandbox.h"
#include "sandbox/accessors/spec.h"
#include "workflow/agent/first_run.h"
#include "workflow/agent/profile.h"
#include "workflow/agent/resume.h"
#include "json/members.h"

/* In a sandbox's directory. Whoever runs an agent in the sandbox holds a lock on it. */
#define LOCK_FILE "agent"

struct vitro_agent {
	json_t *profile;
	int lock;
};

/* The model's API, as the caller's environment chooses it. */
struct api {
	const char *url; /* NULL if the profile has none */
	struct endpoint_text host;
	struct strlist keys; /* the names of those that are set */
};

static void api_release(struct api *api)
{
	strlist_release(&api->keys);
}

int vitro_agent_new(const char *profile, struct vitro_agent **agent, struct vitro_error *err)
{
	AUTO_JSON json_t *loaded = NULL;

	TRY(profile_load(profile, &loaded, err));
	if (!(*agent = malloc(sizeof(**agent))))
		return error_no_memory(err);
	**agent = (struct vitro_agent){ take_pointer(&loaded), -1 };
	return 0;
}

void vitro_agent_free(struct vitro_agent *agent)
{
	if (!agent)
		return;
	json_decref(agent->profile);
	close_fd(&agent->lock);
	free(agent);
}

static int explain_missing_key(const json_t *profile, struct vitro_error *err)
{
	const char *first = json_string_value(json_array_get(member(profile, "keys"), 0));
	const char *file = string_at(profile, "login_file");
	AUTO_FREE char *login = file ? user_home_path(file) : NULL;

	error_describe(
		err, VITRO_E_USAGE, 0, "%s needs a key, and %s is not set%s",
		text_at(profile, "program"), first,
		login && access(login, F_OK) == 0
			? "; your own login stays outside the sandbox, where the agent cannot read it"
			: "");
	return member(profile, "key_hint")
		       ? with_hint(VITRO_E_USAGE, err, "%s", text_at(profile, "key_hint"))
		       : with_hint(VITRO_E_USAGE, err, "export %s", first);
}

static int find_api(const json_t *profile, struct api *api, struct vitro_error *err)
{
	const char *variable = text_at(profile, "base_url_variable");
	const char *origin = program_from_env(variable, NULL) ? variable : "the profile's base_url";
	const json_t *keys = member(profile, "keys");
	struct url url;

	api->url = program_from_env(variable, string_at(profile, "base_url"));
	if (!api->url)
		return 0;
	if (!url_parse(api->url, &url) || url.login)
		return with_hint(error_set(err, VITRO_E_USAGE,
					   "%s is not an http or https URL without a login",
					   origin),
				 err, "write it as https://HOST[:PORT][/PATH]");
	api->host = endpoint_format(&url.endpoint);
	FOR_EACH (key, keys)
		if (program_from_env(json_string_value(key), NULL) &&
		    strlist_add(&api->keys, json_string_value(key)) < 0)
			return error_no_memory(err);
	if (json_array_size(keys) > 0 && api->keys.count == 0)
		return explain_missing_key(profile, err);
	if (api->keys.count > 0 && !url.is_secure && !is_loopback_name(url.endpoint.host))
		return with_hint(error_set(err, VITRO_E_REFUSED,
					   "%s would send the key to %s without encryption", origin,
					   api->host.text),
				 err, "use https, or a server on this machine's loopback");
	return 0;
}

/* Another image has its own programs, which the machine's might not run on. */
static int add_program(const json_t *profile, struct vitro_spec *spec, bool had_tools,
		       struct vitro_error *err)
{
	const struct sandbox_config *config = spec_config(spec);
	const char *image =
		config->image ? config->image : program_from_env("VITRO_IMAGE", HOST_IMAGE);
	const bool has_tools = had_tools || config->tool_path.count > 0;
	const char *program = text_at(profile, "program");
	AUTO_FREE char *in_home = starts_with(program, "~/") ? user_home_path(program + 2) : NULL;
	int status;

	if (config->rootfs || strcmp(image, HOST_IMAGE) != 0)
		return 0;
	status = vitro_spec_add_tool(spec, in_home ? in_home : program, err);
	if (status != VITRO_E_NO_SUCH_PATH)
		return status;
	if (member(profile, "install_hint"))
		error_hint(err, "%s", text_at(profile, "install_hint"));
	return has_tools ? 0 : status;
}

static int add_network(const json_t *profile, const struct api *api, struct vitro_spec *spec,
		       struct vitro_error *err)
{
	for (size_t i = 0; i < api->keys.count; i++)
		TRY(vitro_spec_bind_secret(spec, api->keys.items[i], NULL, api->host.text, err));
	if (spec_config(spec)->settings.network == NETWORK_OUTBOUND)
		return 0;
	FOR_EACH (host, member(profile, "hosts"))
		TRY(vitro_spec_allow_host(spec, json_string_value(host), err));
	return api->url && api->keys.count == 0 ? vitro_spec_allow_host(spec, api->host.text, err)
						: 0;
}

/* The caller's own variables come last, so that they win. */
static int add_environment(const json_t *profile, const struct api *api,
			   struct vitro_command *command, struct vitro_error *err)
{
	const char *variable = string_at(profile, "base_url_variable");
	const char *name;
	json_t *value;

	json_object_foreach (member(profile, "env"), name, value)
		if (!env_get(command_env(command), name))
			TRY(vitro_command_set_env(command, name, json_string_value(value), err));
	if (!variable || !api->url)
		return 0;
	if (env_get(command_env(command), variable) &&
	    strcmp(env_get(command_env(command), variable), api->url) != 0)
		return with_hint(error_set(err, VITRO_E_USAGE,
					   "%s differs from the address that the key is bound to",
					   variable),
				 err, "export %s instead of passing it with a flag", variable);
	return vitro_command_set_env(command, variable, api->url, err);
}

static int lock_sandbox(struct vitro_agent *agent, const struct vitro_sandbox *sandbox,
			struct vitro_error *err)
{
	const char *name = vitro_sandbox_name(sandbox);

	close_fd(&agent->lock);
	agent->lock =
		openat(sandbox_state_dir(sandbox), LOCK_FILE, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
	if (agent->lock >= 0 && flock(agent->lock, LOCK_EX | LOCK_NB) == 0)
		return 0;
	if (errno != EWOULDBLOCK)
		return error_from_errno(err, "cannot lock the sandbox '%s'", name);
	return with_hint(
		error_set(err, VITRO_E_NAME_TAKEN, "an agent is still at work in '%s'", name), err,
		"look inside with `vitro exec -it %s sh`, or choose another name", name);
}

static int start_new(struct vitro_agent *agent, const struct api *api, struct vitro_spec *spec,
		     const struct vitro_command *command, struct vitro_sandbox **sandbox,
		     struct vitro_error *err)
{
	TRY(profile_set_limits(agent->profile, spec, err));
	TRY(add_program(agent->profile, spec, false, err));
	TRY(add_network(agent->profile, api, spec, err));
	vitro_spec_set_tied(spec, false);
	spec_make_idle(spec);
	TRY(vitro_sandbox_start(spec, command, sandbox, err));
	return lock_sandbox(agent, *sandbox, err);
}

/* Finds the program, and the hosts behind a rule such as @npm, as a start on the same image would.
 */
static int find_additions(const json_t *profile, const struct sandbox_config *stored,
			  struct vitro_spec *spec, const struct vitro_command *command,
			  struct sandbox_config *added, struct vitro_error *err)
{
	TRY(stored->rootfs ? vitro_spec_set_rootfs(spec, stored->rootfs, err)
			   : vitro_spec_set_image(spec, stored->image, err));
	TRY(vitro_spec_set_engine(spec, stored->engine, err));
	if (stored->runtime)
		TRY(vitro_spec_set_runtime(spec, stored->runtime, err));
	TRY(add_program(profile, spec, stored->tools.count > 0, err));
	return spec_resolve_config(spec, command, added, err);
}

/* The restart ends whatever a crash left running, and reads the keys again. */
static int resume(struct vitro_agent *agent, const struct api *api, struct vitro_spec *spec,
		  const struct vitro_command *command, const struct vitro_sandbox *old,
		  struct vitro_sandbox **sandbox, struct vitro_error *err)
{
	const char *variable = text_at(agent->profile, "base_url_variable");
	const char *name = vitro_sandbox_name(old);
	AUTO_SANDBOX_CONFIG struct sandbox_config stored = { 0 }, added = { 0 };
	AUTO_STRLIST struct strlist placeholders = { 0 };
	bool has_key = api->keys.count == 0;
	const char *url;

	TRY(sandbox_load_config(old, &stored, NULL, err));
	TRY(sandbox_load_placeholders(old, &placeholders, err));
	TRY(resume_check(name, spec_config(spec), &stored, err));
	TRY(resume_check_secrets(name, spec, &placeholders, err));
	url = env_get(&stored.settings.env, variable);
	for (size_t i = 0; i < api->keys.count; i++)
		has_key |= env_get(&placeholders, api->keys.items[i]) != NULL;
	if (!has_key || (url && api->url && strcmp(url, api->url) != 0))
		return with_hint(error_set(err, VITRO_E_USAGE,
					   "the sandbox '%s' was started with another %s", name,
					   has_key ? variable : "profile or key variable"),
				 err, "resume it with the same one, or choose a new name");
	TRY(lock_sandbox(agent, old, err));
	TRY(find_additions(agent->profile, &stored, spec, command, &added, err));
	return sandbox_restart_with(old, 0, &added, sandbox, err);
}

static int set_argv(const json_t *profile, const char *const *arguments,
		    struct vitro_command *command, struct vitro_error *err)
{
	const json_t *headless = member(profile, "headless_arguments");
	const char *first = json_string_value(json_array_get(headless, 0));
	const char *program = text_at(profile, "program");
	AUTO_STRLIST struct strlist argv = { 0 }, own = { 0 };
	int status = strlist_add_all(&own, arguments);

	/* A relative path is the host's, and --tool has put its program on PATH. */
	status |= strlist_add(&argv, program[0] == '/' ? program : path_last_name(program));
	FOR_EACH (word, member(profile, "arguments"))
		status |= strlist_add(&argv, json_string_value(word));
	if (first && !command_has_terminal(command) && !strlist_has(&own, first))
		FOR_EACH (word, headless)
			status |= strlist_add(&argv, json_string_value(word));
	if (status < 0 || strlist_extend(&argv, &own) < 0)
		return error_no_memory(err);
	return command_set_argv(command, &argv, err);
}

static int prepare(const json_t *profile, const struct api *api,
		   const struct vitro_sandbox *sandbox, struct vitro_command *command,
		   struct vitro_error *err)
{
	AUTO_SANDBOX_CONFIG struct sandbox_config config = { 0 };
	AUTO_STRLIST struct strlist placeholders = { 0 };
	struct strlist *variables = &config.settings.env;
	AUTO_FREE char *home = NULL;

	TRY(sandbox_load_config(sandbox, &config, NULL, err));
	TRY(sandbox_load_placeholders(sandbox, &placeholders, err));
	TRY(command_hide_bound_secrets(command, &placeholders, err));
	if (!member(profile, "files"))
		return 0;
	TRY(sandbox_find_home(sandbox, &config.settings, &home, err));
	if (strlist_extend(variables, &placeholders) < 0 ||
	    strlist_take(variables, format_text("HOME=%s", home)) < 0 ||
	    strlist_take(variables, format_text("PWD=%s", sandbox_workdir(sandbox))) < 0 ||
	    (api->keys.count > 0 &&
	     strlist_take(variables, format_text("KEY_VARIABLE=%s", api->keys.items[0])) < 0))
		return error_no_memory(err);
	return first_run_write(profile, sandbox, home, variables, err);
}

int vitro_agent_start(struct vitro_agent *agent, const struct vitro_spec *spec,
		      const char *const *arguments, struct vitro_command *command,
		      struct vitro_sandbox **sandbox, struct vitro_error *err)
{
	ENTER_SCOPE(spec_scope(spec));
	AUTO_SPEC struct vitro_spec *own = spec_derive(spec);
	AUTO_SANDBOX struct vitro_sandbox *old = NULL, *started = NULL;
	AUTO(api_release) struct api api = { 0 };
	int status = VITRO_E_NO_SUCH_SANDBOX;

	if (!own)
		return error_no_memory(err);
	TRY(find_api(agent->profile, &api, err));
	TRY(add_environment(agent->profile, &api, command, err));
	TRY(command_set_argv(command, &(struct strlist){ 0 }, err));
	if (!spec_config(own)->project.source)
		TRY(vitro_spec_set_project(own, ".", NULL, err));
	if (spec_name(spec))
		status = vitro_context_open_sandbox(spec_scope(spec).context, spec_name(spec), &old,
						    err);
	if (status < 0 && status != VITRO_E_NO_SUCH_SANDBOX)
		return status;
	status = old ? resume(agent, &api, own, command, old, &started, err)
		     : start_new(agent, &api, own, command, &started, err);
	if (status == 0)
		status = set_argv(agent->profile, arguments, command, err);
	if (status == 0)
		status = prepare(agent->profile, &api, started, command, err);
	if (status == 0)
		*sandbox = take_pointer(&started);
	else if (started)
		old ? vitro_sandbox_stop(started, 0, NULL) : vitro_sandbox_remove(started, NULL);
	return status < 0 ? status : old != NULL;
}
