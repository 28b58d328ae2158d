/* Runs one command in a one-shot sandbox: creates it, copies files in, and starts the command. */
#include <string.h>

#include "base/text/set_text.h"
#include "sandbox/process/process.h"

int process_set_spawn(struct vitro_process *process, const struct strlist *argv,
		      size_t preset_count, struct vitro_error *err)
{
	struct spawn borrowed = process->command->spawn;

	borrowed.argv = *argv;
	borrowed.workdir = borrowed.user = NULL;
	if (preset_count > 0) {
		borrowed.env.items += preset_count;
		borrowed.env.count -= preset_count;
	}
	wire_free(spawn_codec, &process->spawn);
	memset(&process->spawn, 0, sizeof(process->spawn));
	if (wire_copy(spawn_codec, &process->spawn, &borrowed) < 0)
		return error_no_memory(err);
	return process_hide_bound_secrets(process, &process->spawn, err);
}

static int create_sandbox(struct vitro_process *process, const struct vitro_spec *spec,
			  const struct fetch_options *fetch, struct vitro_error *err)
{
	struct instance *instance = &process->instance;
	AUTO_START_SETTINGS struct start_settings startup = { 0 };

	TRY(start_settings_make(&startup, spec, process->command, false, err));
	startup.config.settings.expects_no_aslr = process->command->spawn.no_aslr;
	if (wire_copy(bound_secrets_codec, &process->bound_secrets, &spec->bound_secrets) < 0)
		return error_no_memory(err);
	TRY(scratch_create(&process->state, err));
	TRY(instance_launch(instance, &startup, fetch, &process->state, true, err));
	TRY(call_check_cancel(err));
	TRY(process_describe(process, instance->engine, start_settings_image_name(&startup),
			     instance->launched.limits, err));
	process->holds_host_resources =
		instance->port_count > 0 || startup.config.settings.writes_to_host;
	TRY(process_track_connections(process, startup.config.settings.network, process->state.dir,
				      err));
	TRY(set_text(&process->workdir, startup.config.settings.workdir, err));
	TRY(set_text(&process->user, startup.config.settings.user, err));
	process->ports = instance->ports;
	process->port_count = instance->port_count;
	return process_set_spawn(process, &startup.argv, process->command->spawn.env.count, err);
}

/*
 * Handles the status of a step that precedes the program. If the sandbox ended then, the program
 * was not the cause.
 */
static int finish_setup_step(const struct vitro_process *process, int status,
			     struct vitro_error *err)
{
	if (status == VITRO_E_NOT_RUNNING)
		status = error_set_fault(error_set(err, VITRO_E_TRANSPORT,
						   "the sandbox ended before the program began"),
					 FAULT_LOST, err);
	if (status < 0)
		mask_error(&process->secrets, err);
	return status;
}

int process_create_sandbox(const struct vitro_spec *spec, const struct fetch_options *fetch,
			   const struct vitro_command *command, int program,
			   struct vitro_process **process, struct vitro_error *err)
{
	ENTER_SCOPE(spec->scope);
	AUTO_PROCESS struct vitro_process *made = NULL;

	TRY(process_new(command, &made, err));
	made->instance.keeper.program = program;
	TRY(finish_setup_step(made, create_sandbox(made, spec, fetch, err), err));
	*process = take_pointer(&made);
	return 0;
}

int process_copy_files_in(struct vitro_process *process, const struct vitro_spec *spec,
			  struct vitro_error *err)
{
	ENTER_SCOPE(spec->scope);

	return finish_setup_step(process, instance_copy_files_in(&process->instance, spec, err),
				 err);
}

int process_start(struct vitro_process *process, struct vitro_error *err)
{
	return finish_setup_step(
		process, process_begin(process, process->instance.control_fd, &process->spawn, err),
		err);
}

static int launch(const struct vitro_spec *spec, const struct vitro_command *command,
		  bool is_spawned, struct vitro_process **process, struct vitro_error *err)
{
	AUTO_PROCESS struct vitro_process *made = NULL;

	TRY(process_create_sandbox(spec, &spec->fetch, command, -1, &made, err));
	TRY(process_copy_files_in(made, spec, err));
	made->is_spawned = is_spawned;
	TRY(process_start(made, err));
	*process = take_pointer(&made);
	return 0;
}

int vitro_spawn(const struct vitro_spec *spec, const struct vitro_command *command,
		struct vitro_process **process, struct vitro_error *err)
{
	return launch(spec, command, true, process, err);
}

int vitro_run(const struct vitro_spec *spec, const struct vitro_command *command,
	      struct vitro_result **result, struct vitro_error *err)
{
	struct vitro_process *process;

	TRY(launch(spec, command, false, &process, err));
	return process_wait_and_free(process, result, err);
}
