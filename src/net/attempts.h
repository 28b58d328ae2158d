/*
 * The format of the file in a sandbox's directory where the proxy logs each connection attempt. It
 * is on the host, out of the workload's reach. Entries have a fixed size, so an offset also gives a
 * count. An all-zero entry stands for one that could not be stored.
 */
#pragma once

#include <stdint.h>

#define ATTEMPTS_FILE "attempts"
/* Only this many recent entries are kept. Older ones become a hole in the file. */
#define ATTEMPTS_KEPT 10000

struct attempt {
	char protocol[13];
	uint8_t is_invalid; /* it was refused for what it sent, and no rule would allow it */
	uint8_t port[2];    /* big-endian */
	char host[256];
	char address[47]; /* "" if the name was not resolved here */
	uint8_t allowed;
	char secret[64]; /* if set, the entry is a request that carried this bound secret */
};
