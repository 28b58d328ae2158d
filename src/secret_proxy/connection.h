/*
 * One connection from the workload to a bound host, in a process of its own. It carries one
 * exchange at a time: a pipelined request waits until the previous response is complete.
 */
#pragma once

#include <zlib.h>

#include "secret_proxy/message.h"
#include "secret_proxy/stream.h"
#include "secret_proxy/tls.h"
#include "secret_proxy/websocket.h"

struct proxy {
	struct secret_proxy_config config;
	struct tls tls;
	struct scrubber scrubber;
};

/* The state of one request and its response. */
struct exchange {
	bool asks_for_websocket;
	bool is_answered; /* the head of the final response has been passed on */
	bool is_chunked;  /* the response, as the workload gets it */
	bool is_compressed;
	bool is_inflating; /* a compressed stream has begun and not ended */
	bool is_last;
};

struct connection {
	struct proxy *proxy;
	struct handoff handoff;
	int control;
	struct stream workload;
	struct stream server;
	struct message request;
	struct message response;
	struct exchange exchange;
	struct buffer body; /* the part of the response's body that is not yet passed on */
	z_stream inflater;
	bool is_websocket;
	struct websocket websocket;
	bool has_failed;
};

/* request.c and response.c pass on what they parse. Each pauses the parser after a message. */
extern const http_parser_settings request_settings;
extern const http_parser_settings response_settings;

/* `fds` are those of enum handoff_fd. Nothing is freed, since the process ends afterwards. */
void connection_serve(struct proxy *proxy, const int *fds);
/*
 * Ends the connection, with an error response unless one has begun, and returns -1. The text must
 * have nothing that the server sent.
 */
PRINTF(3) int connection_fail(struct connection *conn, int status, const char *format, ...);
