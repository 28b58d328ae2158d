/*
 * Sends GET requests to a port on a sandbox's loopback, through libcurl. Its only socket is relayed
 * into the sandbox, so no address in a response can lead anywhere else.
 */
#pragma once

#include "base/buffer.h"
#include "base/event_loop.h"

#define HTTP_CLIENT_MAX_BODY (8U << 20)

struct http_client;

/* Callbacks for other work during a request. `step` returns whether the request should continue. */
struct loop_hooks {
	void (*watch)(void *context, struct loop *loop);
	bool (*step)(void *context, const struct loop *loop);
	void *context;
};

enum response_end {
	RESPONSE_WHOLE,
	RESPONSE_TOO_LARGE,
	RESPONSE_TIMEOUT,
	RESPONSE_BROKEN,
	RESPONSE_REFUSED, /* nothing accepts on the port, so no request was sent */
	RESPONSE_ABANDONED,
};

struct response {
	enum response_end end;
	long status; /* 0 if no status line was received */
	struct buffer head;
	struct buffer body;
	char *location; /* these two may be NULL */
	char *type;
	char failure[256]; /* set unless the response is complete */
};

#define AUTO_RESPONSE AUTO(response_release)

int http_client_new(struct http_client **client, struct vitro_error *err);
void http_client_free(struct http_client **client);

struct destination {
	int control_fd;
	uint16_t port;
	const char *path; /* with its query */
	uint64_t timeout_ms;
};

/* Does not follow redirects. Server failures are reported in `response`, which must be zeroed. */
int http_client_get(struct http_client *client, const struct destination *to,
		    const struct loop_hooks *hooks, struct response *response,
		    struct vitro_error *err);
void response_release(struct response *response);

enum link_kind { LINK_IGNORED, LINK_OWN, LINK_EXTERNAL };

/*
 * Resolves `link` against the page `from`. Stores a path if it points to the same server, and
 * otherwise a URL.
 */
enum link_kind http_client_resolve(const struct http_client *client, const struct destination *from,
				   const char *link, char **resolved);
/* Percent-encodes the bytes that are not allowed in a request. Returns NULL if memory ran out. */
char *http_client_encode(const char *text);
