#pragma once

#include <stdint.h>

#include "base/error.h"

/*
 * Connects to a port on the sandbox's loopback, and gives a pipe to the server and one from it.
 * With NULL for both, it only finds out whether the port accepts.
 */
int door_dial(int door, uint32_t port, uint64_t deadline, int *to_server, int *from_server,
	      struct vitro_error *err);
