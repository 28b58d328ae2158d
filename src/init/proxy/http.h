/* The subset of HTTP that a forward proxy needs. All input comes from the workload. */
#pragma once

#include "base/buffer.h"
#include "net/endpoint.h"

#define MAX_HEAD_SIZE (64U << 10)

struct proxy_request {
	struct endpoint target;
	bool is_connect;
	/* The rest is for plain HTTP, and points into the head. */
	const char *method;
	const char *path;
	const char *version;
	const char *host; /* the last Host header */
	size_t host_count;
	struct buffer headers; /* those to pass on, each with its line end */
	bool is_chunked;
	uint64_t body_size;
};

static inline void proxy_request_release(struct proxy_request *request)
{
	buffer_release(&request->headers);
}

/* Appends what arrives next. Fails at the end of the stream too. */
int read_more(int fd, uint64_t deadline, struct buffer *bytes);
/* Reads up to the empty line, which it ends with a NUL. `rest` gets what came after. */
int read_head(int fd, uint64_t deadline, struct buffer *head, struct buffer *rest);
/*
 * Parses `head` in place. Returns NULL, or a description of the problem. If the request has a
 * target already, its line may have just a path.
 */
const char *proxy_request_parse(char *head, size_t size, struct proxy_request *request);
/*
 * Formats the request for the server or, if `login` is not NULL, for an upstream proxy. `login` is
 * the Proxy-Authorization header, or "".
 */
int proxy_request_format(const struct proxy_request *request, const char *login,
			 struct buffer *out);
/* Passes on this request's body. What was read beyond it stays in `early`. */
int copy_body(const struct proxy_request *request, struct buffer *early, int from, int to);
