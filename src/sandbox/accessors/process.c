#include "sandbox/accessors/process.h"

#include "sandbox/process/process.h"

struct call_scope process_scope(const struct vitro_process *process)
{
	return (struct call_scope){ .context = process->context };
}

int process_state_dir(const struct vitro_process *process)
{
	return process->state.dir;
}

int process_control_fd(const struct vitro_process *process)
{
	return process->instance.control_fd;
}

const struct strlist *process_secrets(const struct vitro_process *process)
{
	return &process->secrets;
}

struct spawn *process_edit_spawn(struct vitro_process *process)
{
	return &process->spawn;
}

int process_set_input(struct vitro_process *process, const void *bytes, size_t size,
		      struct vitro_error *err)
{
	return vitro_command_set_input(process->command, bytes, size, err);
}

void process_set_stderr_tap(struct vitro_process *process,
			    void (*tap)(void *context, const char *bytes, size_t size),
			    void *context)
{
	process->stderr_tap = tap;
	process->stderr_tap_context = context;
}

void process_set_epilogue(struct vitro_process *process,
			  int (*epilogue)(void *context, struct vitro_error *err), void *context)
{
	process->epilogue = epilogue;
	process->epilogue_context = context;
}
