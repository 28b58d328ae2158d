/*
 * GET requests to a port on a sandbox's loopback, through libcurl. Its only socket is one that the
 * relay carries into the sandbox, so no address in an answer can lead anywhere else.
 */
#pragma once

#include "base/buffer.h"
#include "base/event_loop.h"

#define BROWSER_MAX_BODY (8U << 20)

struct browser;

/* Other work that goes on during a request. `step` returns whether the request is to go on. */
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
	long status; /* 0 if none came */
	struct buffer head;
	struct buffer body;
	char *location; /* these two may be NULL */
	char *type;
	char failure[256]; /* unless it is whole */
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

/*
 * Follows no redirect. What goes wrong with the server is told in `response`, which must be
 * zeroed.
 */
int browser_get(struct browser *browser, const struct destination *to,
		const struct company *company, struct response *response, struct vitro_error *err);
void response_release(struct response *response);

enum link_kind { LINK_USELESS, LINK_OWN, LINK_FOREIGN };

/*
 * Resolves `link` on the page `from`. Gives a path if it is the server's own, or else an
 * address.
 */
enum link_kind browser_resolve(const struct browser *browser, const struct destination *from,
			       const char *link, char **resolved);
/* With percent signs for what cannot stand in a request. NULL if memory ran out. */
char *browser_encode(const char *text);
