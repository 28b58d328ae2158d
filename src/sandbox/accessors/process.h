/* What workflows need of a process that pool_take() returned, beyond the public header. */
#pragma once

#include "base/call_scope.h"
#include "proto/messages.h"

struct call_scope process_scope(const struct vitro_process *process);
/* Returns the directory of the process's one-shot sandbox, or -1. It is borrowed. */
int process_state_dir(const struct vitro_process *process);
/* Returns the control socket of the process's one-shot sandbox. It is borrowed. */
int process_control_fd(const struct vitro_process *process);
/* Returns the values to mask. */
const struct strlist *process_secrets(const struct vitro_process *process);

/* Returns the request that process_start() will send, for the caller to change. */
struct spawn *process_edit_spawn(struct vitro_process *process);
int process_set_input(struct vitro_process *process, const void *bytes, size_t size,
		      struct vitro_error *err);
/* `epilogue` runs after the command has ended, while its files still exist. */
void process_set_epilogue(struct vitro_process *process,
			  int (*epilogue)(void *context, struct vitro_error *err), void *context);
/* While the process is waited for, `tap` sees its captured stderr as it comes, unmasked. */
void process_set_stderr_tap(struct vitro_process *process,
			    void (*tap)(void *context, const char *bytes, size_t size),
			    void *context);
int process_start(struct vitro_process *process, struct vitro_error *err);
