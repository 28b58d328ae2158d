/*
 * Sends requests to a port on a sandbox's loopback, through libcurl. Its only socket is relayed
 * into the sandbox, so no address in a response can lead anywhere else.
 */
#pragma once

#include "base/buffer.h"
#include "base/event_loop.h"
#include "base/strlist.h"
#include "base/text/slice.h"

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

struct http_request {
	int control_fd;
	uint16_t port;
	uint64_t timeout_ms;
	const char *method;
	const char *path; /* with its query */
	const struct strlist *headers;
	const char *body;	 /* may be NULL */
	struct strlist *cookies; /* in libcurl's format; the response updates them */
};

/* Does not follow redirects. Server failures are reported in `response`, which must be zeroed. */
int http_client_send(struct http_client *client, const struct http_request *request,
		     const struct loop_hooks *hooks, struct response *response,
		     struct vitro_error *err);
void response_release(struct response *response);
/* Returns the value of the first such header. Its `at` is NULL if there is none. */
struct slice response_header(const struct response *response, const char *name);

struct slice cookie_name(const char *cookie);
const char *cookie_value(const char *cookie);

enum link_kind { LINK_IGNORED, LINK_OWN, LINK_EXTERNAL };

/*
 * Resolves `link` against the path `page` of the server on `port`. Stores a path if it points to
 * the same server, and otherwise a URL.
 */
enum link_kind http_client_resolve(const struct http_client *client, uint16_t port,
				   const char *page, const char *link, char **resolved);
/* Percent-encodes the bytes that are not allowed in a request. Returns NULL if memory ran out. */
char *http_client_encode(const char *text);
/* Returns NULL if memory ran out. */
char *http_client_decode(const struct http_client *client, struct slice text);
