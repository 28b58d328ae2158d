/* --network outbound: slirp4netns turns the sandbox's packets into the caller's own connections. */
#pragma once

#include <sys/types.h>

#include "proto/launch.h"

struct outbound {
	pid_t pid;
	int exit_fd; /* slirp4netns exits when this closes, even if the keeper is killed */
};

/* Returns when the network of process `init` is up. */
int outbound_start(struct outbound *outbound, const char *program, pid_t init,
		   struct vitro_error *err);
void outbound_stop(struct outbound *outbound);

/*
 * Adds routes that reject every non-public address. Called inside the sandbox. No workload can
 * remove them.
 */
int outbound_block_private(struct vitro_error *err);
