/* What the supervisor saw of a process that died of a fault, with the stack of its thread. */
#pragma once

#include "base/handles.h"
#include "workflow/repro/parse/report.h"

struct verdict;

struct seen_fault {
	int signal;    /* 0 if none was seen */
	bool is_child; /* the process was not the program itself */
	bool was_scanned;
	struct report report; /* empty if there is no stack */
	char no_stack[300];   /* why there is none */
};

/* Call this from the process's epilogue. `fault` must be zeroed. */
int fault_collect(struct seen_fault *fault, const struct vitro_process *process, bool wants_stack,
		  struct vitro_error *err);
/* Moves the stack to a verdict that has no report of its own. */
void fault_complete_verdict(struct seen_fault *fault, struct verdict *verdict);
/* Returns the "fault" member of a record. `result` may be NULL. */
json_t *fault_to_json(const struct seen_fault *fault, const struct vitro_result *result);
