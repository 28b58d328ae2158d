/* One command in a sandbox of its own. */
#include "sandbox/process.h"

static int begin(struct vitro_process *process, const struct vitro_spec *spec,
		 const struct vitro_command *command, struct vitro_error *err)
{
	struct instance *instance = &process->instance;
	AUTO_RECIPE struct recipe recipe = { 0 };
	/* The rest of the command is in the sandbox's settings. */
	struct spawn spawn = {
		.timeout_ms = command->spawn.timeout_ms,
		.terminal = command->spawn.terminal,
		.window = command->spawn.window,
	};

	TRY(recipe_make(&recipe, spec, command, false, err));
	TRY(scratch_create(&process->site, err));
	TRY(instance_launch(instance, &recipe, &spec->fetching, &process->site, true, err));
	TRY(instance_seed(instance, spec, err));
	TRY(process_describe(process, instance->engine, recipe_image_name(&recipe),
			     instance->launched.limits, err));
	process->borrows_from_host =
		instance->port_count > 0 || recipe.blueprint.settings.writes_to_host;
	TRY(process_follow_network(process, recipe.blueprint.settings.network, process->site.dir,
				   err));
	process->ports = instance->ports;
	process->port_count = instance->port_count;
	spawn.argv = recipe.argv;
	return process_begin(process, instance->door, &spawn, err);
}

int vitro_spawn(const struct vitro_spec *spec, const struct vitro_command *command,
		struct vitro_process **process, struct vitro_error *err)
{
	AUTO_PROCESS struct vitro_process *made = NULL;
	int status;

	TRY(process_new(command, &made, err));
	status = begin(made, spec, command, err);
	if (status == VITRO_E_NOT_RUNNING)
		status = error_set(err, VITRO_E_TRANSPORT,
				   "the sandbox ended before the program began");
	if (status < 0)
		mask_error(&made->secrets, err);
	else
		*process = take_pointer(&made);
	return status;
}

int vitro_run(const struct vitro_spec *spec, const struct vitro_command *command,
	      struct vitro_result **result, struct vitro_error *err)
{
	struct vitro_process *process;

	TRY(vitro_spawn(spec, command, &process, err));
	return process_run_out(process, result, err);
}
