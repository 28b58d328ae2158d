/* Relays each connection to a published port through a request to the supervisor. */
#pragma once

#include <sys/queue.h>

#include "base/event_loop.h"
#include "proto/launch.h"

struct ports {
	const struct plan *plan;
	int control_fd;
	uint64_t resume_at; /* after running out of descriptors */
	LIST_HEAD(, port_connection) connections;
};

void ports_open(struct ports *ports, const struct plan *plan, int control_fd);
void ports_watch(const struct ports *ports, struct loop *loop);
void ports_step(struct ports *ports, const struct loop *loop);
/* Frees the ports, and passes on what the sandbox had already sent. */
void ports_close(struct ports *ports, const struct plan *plan);
