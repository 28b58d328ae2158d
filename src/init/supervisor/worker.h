#pragma once

#include "init/supervisor/dispatch.h"
#include "init/supervisor/exec/command.h"

/* Serves a request that may block, or take long, in a child that answers it by itself. */
int worker_start(struct supervisor *sup, struct incoming_request *call, const struct frame *frame,
		 struct vitro_error *err);
/* Records why the workers are about to be killed along with the workload. */
void workers_note_kill(struct supervisor *sup, enum kill_reason kill_reason);
void workers_reaped(struct supervisor *sup, pid_t pid, int status);
