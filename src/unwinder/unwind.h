/* Finds the calls that led to a fault, from the saved registers and stack. */
#pragma once

#include "unwinder/modules.h"

#define MAX_CALLS 256

struct call_stack {
	/* The faulting instruction, and then an address inside each call instruction. */
	uint64_t addresses[MAX_CALLS];
	size_t count;
	bool was_scanned; /* the first caller is a guess */
};

void unwind(const struct modules *modules, struct call_stack *stack);
