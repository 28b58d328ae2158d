/*
 * The server side of a sandbox's control sockets: accepts connections and receives their requests.
 */
#pragma once

#include "base/descriptor.h"
#include "base/event_loop.h"
#include "proto/messages.h"

struct control_server {
	int owner;
	int listener;
	int *clients;
	size_t count;
	uint64_t resume_at; /* after running out of descriptors */
	bool is_stopping;
	struct exit_reason exit_reason;
};

/* Takes ownership of a request's descriptors. The first is its request socket. */
typedef void request_handler(void *context, int fds[MAX_PASSED_FDS]);

/* Either socket may be -1. The server takes ownership of the one that is not `owner`. */
int control_server_open(struct control_server *server, int owner, int control_fd, bool is_listener);
void control_server_watch(const struct control_server *server, struct loop *loop);
/* Fails when the owner's control socket has closed. */
int control_server_step(struct control_server *server, const struct loop *loop,
			request_handler *handle, void *context);
/* Sends the exit reason to every client but the owner, including those that connect later. */
void control_server_announce_stop(struct control_server *server,
				  const struct exit_reason *exit_reason);
void control_server_close(struct control_server *server);
