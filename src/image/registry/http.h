/* GET and POST through libcurl, with redirects, retries, and downloads that resume. */
#pragma once

#include "base/buffer.h"
#include "base/strlist.h"
#include "image/progress.h"

/* One thread's connections. */
struct http;

typedef int http_sink(void *context, const void *bytes, size_t size, struct vitro_error *err);

struct http_request {
	const char *url;
	const char *accept;	   /* these three may be NULL */
	const char *authorization; /* goes to the URL's own origin, and to no other */
	const char *form;	   /* makes it a POST, which follows no redirect */
	bool probes_tls;	   /* a failed TLS handshake gives status 0, not an error */

	/* The content goes to `body`, or else to `sink`, which gets no byte twice. */
	struct buffer *body;
	size_t body_limit;
	http_sink *sink;
	void *context;
	uint64_t delivered;
};

struct http_response {
	long status; /* 0 if `probes_tls` was set and the server has no TLS */
	unsigned tries;
	long retry_after;	   /* in seconds, or 0 */
	struct strlist challenges; /* from the URL's own origin */
	struct buffer error_body;  /* the start of the body, if the status is not a success */
};

#define AUTO_HTTP_RESPONSE AUTO(http_response_release)

/* Plain HTTP needs `allows_plain`, and even then goes to loopback only. */
int http_new(struct http **http, bool allows_plain, struct progress_tracker *tracker,
	     struct vitro_error *err);
void http_free(struct http *http);
/* Succeeds for any HTTP status. `response` must be zeroed, or come from an earlier call. */
int http_fetch(struct http *http, struct http_request *request, struct http_response *response,
	       struct vitro_error *err);
void http_response_release(struct http_response *response);

/* Appends NAME=VALUE, encoded, and with an & before it unless it is the first. */
int http_add_field(struct buffer *fields, const char *name, const char *value);
/* `host` is HOST or HOST:PORT. */
bool host_is_loopback(const char *host);
/* Returns whether a server that answered with `status` may do better later. */
bool http_status_is_transient(long status);
