/* Copies what an unwinder needs from a traced thread that has stopped. It opens no mapped file. */
#pragma once

#include "init/supervisor/exec/seize.h"
#include "proto/fault.h"

/* A signal as a thread got it. */
struct delivery {
	pid_t tid;
	siginfo_t info;
	uint64_t registers[REGISTER_COUNT];
};

int delivery_read_registers(struct delivery *delivery);
/* Returns whether the thread got `now` in the handler of `earlier`, or on its return from there. */
bool delivery_is_nested(const struct thread_status *thread, const struct delivery *now,
			const struct delivery *earlier);
/* Fills in the registers, the mappings and the memory of `fault`. */
int thread_state_save(const struct thread_status *thread, const struct delivery *delivery,
		      struct fault_state *fault);
