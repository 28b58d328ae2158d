/* Opens TCP connections to servers inside a sandbox. */
#pragma once

#include <stdint.h>

#include "base/error.h"

/*
 * Connects to a port on the sandbox's loopback interface, and returns one pipe to the server and
 * one from it. If both pointers are NULL, it only checks whether the port accepts connections.
 */
int control_dial(int control_fd, uint32_t port, uint64_t deadline, int *to_server, int *from_server,
		 struct vitro_error *err);
