/*
 * Answers the workload's DNS queries, over UDP and TCP. It asks nobody: an allowed name gets a name
 * address, and the proxy looks the name up when a connection is made to that.
 */
#pragma once

#include "base/buffer.h"
#include "base/event_loop.h"
#include "net/dns.h"

struct supervisor;

struct name_server {
	int udp; /* -1 if the sandbox has no name server */
	int tcp;
	struct name_client {
		int socket;
		struct buffer input;
	} clients[16]; /* a new one takes the place of the oldest */
	unsigned next_client;
	struct dns_question last_refused;
};

int name_server_open(struct supervisor *sup, struct vitro_error *err);
void name_server_watch(const struct supervisor *sup, struct loop *loop);
void name_server_step(struct supervisor *sup, const struct loop *loop);
/* Returns whether the name is allowed, or is one of the sandbox's own. */
bool name_server_knows(const struct supervisor *sup, const char *name);
