/* The program and the libraries of a process that has died, as libdw sees them. */
#pragma once

#include <elfutils/libdwfl.h>

#include "proto/fault.h"

struct modules {
	const struct fault_state *fault;
	Dwfl *dwfl;
};

/* `fault` must be set, and `modules` must not move. */
int modules_open(struct modules *modules);
/* Returns the executable mapping that has the address, or NULL. */
const struct mapping *modules_find_code(const struct modules *modules, uint64_t address);
/* Returns NULL for an address that is not code, or for code that was made at run time. */
Dwfl_Module *modules_find(const struct modules *modules, uint64_t address);
/* Returns whether call frame information says how to find the caller of this code. */
bool modules_have_cfi(const struct modules *modules, uint64_t address);
/* Returns the `size` bytes of a file's code at the address, or NULL. */
const uint8_t *modules_read_code(const struct modules *modules, uint64_t address, size_t size);
