/* Runs a command in an existing sandbox. */
#include <string.h>

#include "sandbox/process/process.h"
#include "sandbox/store/handle.h"

#define MAX_DETACHED_NAME 4096

static int add_secrets(const struct vitro_sandbox *sandbox, struct strlist *secrets,
		       struct vitro_error *err)
{
	AUTO_STRLIST struct strlist values = { 0 };

	TRY(request_simple(sandbox->control_fd, FRAME_SECRETS, strlist_codec, &values, err));
	return strlist_extend(secrets, &values) < 0 ? error_no_memory(err) : 0;
}

/* The caller's environment is the only place where this process can find the values. */
static int load_bound_secrets(const struct vitro_sandbox *sandbox, struct bound_secrets *secrets,
			      struct vitro_error *err)
{
	AUTO_START_SETTINGS struct start_settings startup = { 0 };

	if (sandbox->record.network != NETWORK_ALLOW_LIST)
		return 0;
	TRY(start_settings_load_without_secrets(&startup, sandbox->dir, err));
	*secrets = startup.bound_secrets;
	startup.bound_secrets = (struct bound_secrets){ 0 };
	return bound_secrets_restore(secrets, false, err);
}

static int prepare(const struct vitro_sandbox *sandbox, struct vitro_process *process,
		   struct vitro_error *err)
{
	const struct sandbox_record *record = &sandbox->record;
	struct vitro_command *command = process->command;

	if (strlist_extend(&command->spawn.env, &command->secret_env) < 0)
		return error_no_memory(err);
	if (record->has_secrets)
		TRY(add_secrets(sandbox, &process->secrets, err));
	TRY(load_bound_secrets(sandbox, &process->bound_secrets, err));
	TRY(process_hide_bound_secrets(process, &command->spawn, err));
	TRY(process_describe(process, record->engine, record->image, record->limits, err));
	process->ports = record->ports;
	process->port_count = record->port_count;
	return process_track_connections(process, record->network, sandbox->dir, err);
}

static int check_program(const struct vitro_command *command, struct vitro_error *err)
{
	return command->spawn.argv.count > 0
		       ? 0
		       : error_set(err, VITRO_E_USAGE, "no program was given");
}

static int start_in_sandbox(const struct vitro_sandbox *sandbox, struct vitro_process *process,
			    struct vitro_error *err)
{
	TRY(sandbox_check_damage(sandbox, err));
	TRY(sandbox_check_protocol(sandbox, err));
	TRY(check_program(process->command, err));
	TRY(prepare(sandbox, process, err));
	return process_begin(process, sandbox->control_fd, &process->command->spawn, err);
}

static int launch(const struct vitro_sandbox *sandbox, const struct vitro_command *command,
		  bool is_spawned, struct vitro_process **process, struct vitro_error *err)
{
	CALL_SCOPE(sandbox->context, NULL);
	AUTO_PROCESS struct vitro_process *made = NULL;

	TRY(process_new(command, &made, err));
	made->is_spawned = is_spawned;
	TRY(sandbox_explain_error(sandbox, start_in_sandbox(sandbox, made, err), err));
	*process = take_pointer(&made);
	return 0;
}

int vitro_sandbox_spawn(const struct vitro_sandbox *sandbox, const struct vitro_command *command,
			struct vitro_process **process, struct vitro_error *err)
{
	return launch(sandbox, command, true, process, err);
}

int vitro_sandbox_exec(const struct vitro_sandbox *sandbox, const struct vitro_command *command,
		       struct vitro_result **result, struct vitro_error *err)
{
	CALL_SCOPE(sandbox->context, NULL);
	struct vitro_process *process;

	TRY(launch(sandbox, command, false, &process, err));
	return sandbox_explain_error(sandbox, process_wait_and_free(process, result, err), err);
}

static int start_detached(const struct vitro_sandbox *sandbox, struct vitro_process *process,
			  const char *name, int *pid, struct vitro_error *err)
{
	struct vitro_command *command = process->command;

	TRY(sandbox_check_takes_requests(sandbox, err));
	TRY(check_program(command, err));
	if (command->input.size > 0 || command->streams[VITRO_STDIN] >= 0 || command->spawn.observe)
		return error_set(err, VITRO_E_USAGE,
				 "a detached command cannot be observed, and gets its input later");
	if (name && strlen(name) > MAX_DETACHED_NAME)
		return error_set(err, VITRO_E_TOO_LARGE, "a command's name has at most %d bytes",
				 MAX_DETACHED_NAME);
	if (name)
		TRY(set_text(&command->spawn.name, name, err));
	TRY(prepare(sandbox, process, err));
	return process_begin_detached(process, sandbox->control_fd, &command->spawn, pid, err);
}

int vitro_sandbox_spawn_detached(const struct vitro_sandbox *sandbox,
				 const struct vitro_command *command, const char *name, int *pid,
				 struct vitro_process **process, struct vitro_error *err)
{
	CALL_SCOPE(sandbox->context, NULL);
	AUTO_PROCESS struct vitro_process *made = NULL;

	TRY(process_new(command, &made, err));
	made->is_spawned = true;
	TRY(sandbox_explain_error(sandbox, start_detached(sandbox, made, name, pid, err), err));
	if (process)
		*process = take_pointer(&made);
	return 0;
}

static int follow(const struct vitro_sandbox *sandbox, struct vitro_process *process, int pid,
		  bool from_start, struct vitro_error *err)
{
	TRY(sandbox_check_takes_requests(sandbox, err));
	/* The command may have brought secrets of its own. */
	if (!sandbox->record.has_secrets && process->command->max_output > 0)
		TRY(add_secrets(sandbox, &process->secrets, err));
	TRY(prepare(sandbox, process, err));
	return process_begin_following(process, sandbox->control_fd, pid, from_start, err);
}

int vitro_sandbox_follow_detached(const struct vitro_sandbox *sandbox, int pid, bool from_start,
				  const struct vitro_command *how, struct vitro_process **process,
				  struct vitro_error *err)
{
	CALL_SCOPE(sandbox->context, NULL);
	AUTO_PROCESS struct vitro_process *made = NULL;

	TRY(process_new(how, &made, err));
	TRY(sandbox_explain_error(sandbox, follow(sandbox, made, pid, from_start, err), err));
	*process = take_pointer(&made);
	return 0;
}
