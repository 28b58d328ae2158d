/*
 * Sends GET requests to a port on a sandbox's loopback, through libcurl. Its only socket is relayed
 * into the sandbox, so no address in a response can lead anywhere else.
 */
#pragma once

#include "base/buffer.h"
#include "base/event_loop.h"

#define BROWSER_MAX_BODY (8U << 20)

struct browser;

/* Callbacks for other work during a request. `step` returns whether the request should continue. */
struct company {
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

int browser_new(struct browser **browser, struct vitro_error *err);
void browser_free(struct browser **browser);

struct destination {
	int door;
	uint16_t port;
	const char *path; /* with its query */
	uint64_t timeout_ms;
};

/* Does not follow redirects. Server failures are reported in `response`, which must be zeroed. */
int browser_get(struct browser *browser, const struct destination *to,
		const struct company *company, struct response *response, struct vitro_error *err);
void response_release(struct response *response);

enum link_kind { LINK_USELESS, LINK_OWN, LINK_FOREIGN };

/*
 * Resolves `link` against the page `from`. Stores a path if it points to the same server, and
 * otherwise a URL.
 */
enum link_kind browser_resolve(const struct browser *browser, const struct destination *from,
			       const char *link, char **resolved);
/* Percent-encodes the bytes that are not allowed in a request. Returns NULL if memory ran out. */
char *browser_encode(const char *text);
