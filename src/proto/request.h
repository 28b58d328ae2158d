/*
 * The protocol for requests to a sandbox's supervisor.
 *
 * A control socket is a SOCK_SEQPACKET connection to the supervisor. A request is one message on
 * it, which passes a new request socket and up to four pipes. The first frame on the request socket
 * says what is wanted, and the last one is the answer. Bulk data goes through the pipes, so each
 * stream has the kernel's own flow control and end-of-file. Closing the request socket cancels the
 * request. Requests share nothing but the control socket, so any number of threads may use it at
 * once.
 *
 * Any change to a frame or its body needs a new PROTOCOL_VERSION. A sandbox's record says which
 * version it speaks, and the library sends no request to a sandbox that speaks another. FRAME_STOP
 * is the exception, because it is how such a sandbox gets restarted. That request, and the way in
 * which it is sent, can never change.
 */
#pragma once

#include "base/frame.h"

#define PROTOCOL_VERSION 4

enum frame_type {
	FRAME_DONE = 1,	 /* success, with the body that the request names */
	FRAME_ERROR = 2, /* struct vitro_error */

	/* Requests: the body, the pipes in order, and the body of the answer. */
	FRAME_SPAWN = 10,   /* struct spawn; stdin, stdout, stderr, optional cancel pipe; struct
			       termination */
	FRAME_CONNECT = 11, /* a port number; to the server, from it; nothing */
	FRAME_SEAL = 12,    /* nothing: set-up is over, so --read-only takes hold */
	FRAME_STOP = 13,    /* struct stop_request; no answer, but the socket closes at the end */
	FRAME_SECRETS = 14, /* nothing; a strlist of the values to mask */
	FRAME_TOP = 15,	    /* nothing; struct process_table */
	FRAME_STATS = 16,   /* nothing; struct stats */
	FRAME_PUT = 17,	    /* see proto/files.h for these three */
	FRAME_GET = 18,
	FRAME_DIFF = 19,
	/* Answered when the workload has something for the proxy. */
	FRAME_ACCEPT = 20,     /* nothing; to the workload, from it; struct arrival */
	FRAME_FREEZE = 24,     /* see proto/files.h */
	FRAME_STAGE = 25,      /* see proto/stage.h */
	FRAME_FAULT = 26,      /* nothing; struct fault_state */
	FRAME_WATCH_DISK = 28, /* nothing; no answer, but FRAME_DISK_USED at each change */
	FRAME_DISK_USED = 29,  /* the sandbox's disk usage, as a 64-bit number */

	/* While a command runs. */
	FRAME_STARTED = 30, /* its pid, if it is a main program or detached */
	FRAME_SIGNAL = 31,  /* its number */
	FRAME_RESIZE = 32,  /* rows << 16 | columns */
	FRAME_EVENT = 33,   /* from the supervisor, if it is observed: struct event */

	/* While a connection lasts, from either end: see init/tcp_relay.h. */
	FRAME_RESET = 35,    /* how many bytes came before it, in 64 bits */
	FRAME_RECORDED = 36, /* from the proxy. Closing the request says the same */

	/* While a freeze lasts, from the requester. */
	FRAME_STILL_READING = 38,
	FRAME_THAW = 39,

	/* Between the library, the keeper and the supervisor: see proto/launch.h. */
	FRAME_LAUNCH = 40,
	FRAME_COMMIT = 41,
	FRAME_EXIT_REASON = 42,
	FRAME_POD_STAGE = 43,
	FRAME_HELLO = 44, /* to a tunnel: struct tunnel_hello */
	FRAME_STOPPING =
		45, /* from a tunnel: the struct exit_reason so far, for the control sockets */

	/* 50 to 59 are those of init/tunnel.c. */

	FRAME_STATE = 60, /* struct state_change; struct run_state */
	/*
	 * See proto/detached.h. All but the first have a struct detached_request, and so do
	 * FRAME_SIGNAL and FRAME_RESIZE as requests of their own.
	 */
	FRAME_DETACH = 61, /* struct spawn */
	FRAME_FOLLOW = 62,
	FRAME_DETACHED_LIST = 63,   /* struct detached_table */
	FRAME_DETACHED_OUTPUT = 64, /* struct detached_output */
	FRAME_DETACHED_INPUT = 65,
};

void error_codec(struct wire *wire, void *error);
void strlist_codec(struct wire *wire, void *list);
void size_codec(struct wire *wire, void *size);

/* The client side of a request. */
struct request {
	int request_fd;
	struct inbox inbox;
	bool has_control_fd;
	int control_fd; /* borrowed; used to find out why no answer came */
};

#define REQUEST_INIT             \
	{                        \
		.request_fd = -1 \
	}
#define AUTO_REQUEST AUTO(request_close)

/* The caller still owns `pipes`. Fails with VITRO_E_NOT_RUNNING if the control socket is closed. */
int request_open(struct request *request, int control_fd, enum frame_type type, wire_codec *codec,
		 const void *body, const int *pipes, size_t pipe_count, struct vitro_error *err);
/*
 * Opens a request that carries a TCP connection, and creates its two pipes. The caller closes its
 * ends of them, even after a failure.
 */
int request_open_connection(struct request *request, int control_fd, enum frame_type type,
			    const uint32_t *port, int *to_sandbox, int *from_sandbox,
			    struct vitro_error *err);
/* Waits for FRAME_DONE and decodes it. No answer by the deadline is VITRO_E_TRANSPORT. */
int request_answer(struct request *request, wire_codec *codec, void *answer, uint64_t deadline,
		   struct vitro_error *err);
void request_close(struct request *request);
/* Opens a request with no body and no pipes, waits for its answer and closes it. */
int request_simple(int control_fd, enum frame_type type, wire_codec *codec, void *answer,
		   struct vitro_error *err);

/* Decodes a final frame. Returns 0 with the body in `answer`, or the error that it carries. */
int answer_decode(const struct frame *frame, wire_codec *codec, void *answer,
		  struct vitro_error *err);
/* Sends FRAME_DONE if `status` is 0, and otherwise `err`. The requester may already have gone. */
void answer_send(int request_fd, int status, wire_codec *codec, const void *answer,
		 const struct vitro_error *err);
