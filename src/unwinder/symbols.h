/* Names the functions and the source lines at an address. */
#pragma once

#include "unwinder/modules.h"

/* Prints a line for each inlined function and one for the function that has them. */
void print_frames(const struct modules *modules, uint64_t address, unsigned *number);
