/*
 * The file in a sandbox's directory to which the proxy adds each attempt to connect. It is on the
 * host, where no workload can touch it. Entries have one size, so a place in it is also a count.
 * One of all zeros could not be stored.
 */
#pragma once

#include <stdint.h>

#define ATTEMPTS_FILE "attempts"
/* Older entries than these become a hole. */
#define ATTEMPTS_KEPT 10000

struct attempt {
	char protocol[14];
	uint8_t port[2]; /* big-endian */
	char host[256];
	char address[47]; /* "" if the name was not resolved here */
	uint8_t allowed;
};
