/* Fetches the fault of a traced command, and has it unwound in the command's one-shot sandbox. */
#pragma once

#include "base/handles.h"
#include "proto/fault.h"

/* The command must also run without ASLR. */
void command_set_trace(struct vitro_command *command, enum trace trace);
bool result_was_traced(const struct vitro_result *result);

/* Asks while the command runs. `fault` must be zeroed, and stays so if there has been none. */
int process_peek_fault(const struct vitro_process *process, struct fault_state *fault,
		       struct vitro_error *err);
/* The next two are for an epilogue. This one asks only if the command's exit says to. */
int process_read_fault(const struct vitro_process *process, struct fault_state *fault,
		       struct vitro_error *err);
/* Runs vitro-unwind. Its masked output is in `result`, which is NULL if this build lacks it. */
int process_unwind(const struct vitro_process *process, const struct fault_state *fault,
		   struct vitro_result **result, struct vitro_error *err);
