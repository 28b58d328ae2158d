#include "sandbox/process/fault.h"

#include "host/init_binary.h"
#include "sandbox/accessors/command.h"
#include "sandbox/process/process.h"

#define UNWIND_TIMEOUT_MS 120000
#define MAX_UNWINDER_OUTPUT (4U << 20)

void command_set_trace(struct vitro_command *command, enum trace trace)
{
	command->spawn.trace = trace;
}

bool result_was_traced(const struct vitro_result *result)
{
	return result->termination.was_traced;
}

int process_peek_fault(const struct vitro_process *process, struct fault_state *fault,
		       struct vitro_error *err)
{
	TRY(request_simple(process->control_fd, FRAME_FAULT, fault_state_codec, fault, err));
	if (fault->signal &&
	    !(is_fault_signal(fault->signal) && is_fault_signal(fault->first_signal)))
		return error_set(err, VITRO_E_TRANSPORT, "the sandbox sent an invalid answer");
	return 0;
}

int process_read_fault(const struct vitro_process *process, struct fault_state *fault,
		       struct vitro_error *err)
{
	return process->result->termination.has_fault ? process_peek_fault(process, fault, err) : 0;
}

int process_unwind(const struct vitro_process *process, const struct fault_state *fault,
		   struct vitro_result **result, struct vitro_error *err)
{
	AUTO_COMMAND struct vitro_command *command = NULL;
	AUTO_PROCESS struct vitro_process *unwinder = NULL;
	size_t size;
	const void *program = unwinder_binary(&size);
	struct buffer *input;

	*result = NULL;
	if (size == 0)
		return 0;
	TRY(command_make((const char *[]){ UNWINDER_NAME, NULL }, UNWIND_TIMEOUT_MS,
			 MAX_UNWINDER_OUTPUT, process->command->cancel, &command, err));
	command->spawn.program_size = size;
	TRY(process_new(command, &unwinder, err));
	input = &unwinder->command->input;
	if (buffer_append(input, program, size) < 0 ||
	    wire_encode(fault_state_codec, fault, input) < 0 ||
	    strlist_extend(&unwinder->secrets, &process->secrets) < 0)
		return error_no_memory(err);
	TRY(process_describe(unwinder, process->result->engine, process->result->image,
			     process->result->limits, err));
	TRY(process_begin(unwinder, process->control_fd, &command->spawn, err));
	return vitro_process_wait(unwinder, result, err);
}
