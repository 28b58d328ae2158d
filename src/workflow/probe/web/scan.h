/*
 * The state of the exploration of a web application.
 *
 * Requests that only read go to one server, in the session's sandbox. Each request that may change
 * something then goes to a server of its own, in a clean sandbox, and so does whatever is found
 * through it. The *state* of a server is the last such request that it has accepted.
 */
#pragma once

#include "workflow/probe/clean_sandbox.h"
#include "workflow/probe/web/http_client.h"
#include "workflow/probe/web/parse/links.h"
#include "workflow/probe/web/parse/source.h"
#include "workflow/probe/web/server.h"

/* No request, no route, or the state of a server that has just started. */
#define NONE SIZE_MAX

#define MAX_ROUTES 2000

#define ORIGIN_BIT(origin) (1U << (origin))
/* These say that a route exists. The others only suggest it. */
#define DECLARING_ORIGINS \
	(ORIGIN_BIT(ORIGIN_FRAMEWORK) | ORIGIN_BIT(ORIGIN_SOURCE) | ORIGIN_BIT(ORIGIN_OPENAPI))

/* One method of one path template. */
struct route {
	const char *method;
	char *path;
	unsigned origins;
	bool is_confirmed; /* a request has reached it */
	bool is_open;	   /* and was not turned away */
	bool is_refuted;   /* it has itself answered that the method is not allowed */
	bool is_reported;  /* as unexplored */
};

/* What is kept of a response, to judge it once the server's page for unknown paths is known. */
struct answer {
	long status;	 /* 0 if none came */
	char *templates; /* ROUTE_HEADER, or NULL */
	uint64_t type_digest;
	uint64_t digest;
	size_t size;
	char *echo;   /* the body, if it repeats the path of a missing page; otherwise NULL */
	bool is_wall; /* it asks for a login, or forbids the request */
	bool is_asset;
	bool only_moves_slash; /* it redirects to its own path, with or without a slash at the end
				*/
};

struct request {
	struct link link; /* `url` is an encoded path */
	unsigned origins;
	size_t route; /* that it is meant to reach */
	char *page;   /* that has its form, or NULL */
	size_t state; /* in which it was found, and is to be sent */
	unsigned hops;
	bool changes_state;   /* or may do so */
	bool is_repeat;	      /* of one that was sent in another state */
	bool is_fallback;     /* it is not needed once another has reached its route */
	const char *withheld; /* why it is never sent, or NULL */
	bool is_done;
	bool is_confirmed; /* it has reached a route */
	struct answer answer;
};

struct scan {
	struct probe_session *session;
	struct http_client *client;
	struct html_parser *html; /* NULL if `html_failure` says why */
	struct vitro_error html_failure;
	struct source source;

	struct server server;
	struct strlist hook_variables;
	struct vitro_spec *clean_spec; /* set once the session's sandbox is no longer used */
	struct clean_sandbox clean;
	size_t state;
	struct strlist cookies;
	char *csrf_token;   /* from a <meta> tag of this server, or NULL */
	char *access_token; /* from a login to this server, or NULL */
	char *last_request; /* to this server, as "GET /path", or NULL */
	bool was_broken;    /* the response to that request was broken */
	unsigned timeouts;

	struct request *requests;
	size_t request_count;
	struct route *routes;
	size_t route_count;
	char *framework;	   /* set once it has listed its routes */
	char *csrf_page;	   /* a path that hands out a CSRF token, or NULL */
	const char *outside_state; /* why nothing may be changed, or NULL */
	size_t login;		   /* the request that last let us in, or NONE */
	size_t followed;
	struct buffer table;
};

/* ---- queue.c: the requests to send ---- */

void request_release(struct request *request);
/*
 * Queues a request for `found`, whose URL is an encoded path, in the present state. `from` is the
 * request that led to it. A request that is known already only gains the origin.
 */
int queue_add(struct scan *scan, const struct link *found, size_t from, bool is_fallback,
	      struct vitro_error *err);
int queue_add_path(struct scan *scan, enum origin origin, const char *method, const char *path,
		   struct vitro_error *err);
/* Queues a request again, unless it has been in that state. */
int queue_repeat(struct scan *scan, size_t index, size_t state, struct vitro_error *err);
size_t queue_find(const struct scan *scan, const char *method, const char *path);
/* Returns false once the request has been sent, or another has made it needless. */
bool queue_needs(const struct scan *scan, const struct request *request);
/* Returns the request to send next, or NONE. With `only_reading`, it needs no other server. */
size_t queue_next(const struct scan *scan, bool only_reading);
/* Moves what was found in the present state to the state before it. */
void queue_abandon_state(struct scan *scan);

/* ---- server_runs.c: starting, replacing and stopping the server ---- */

/* These three leave the server's port at 0 if it is not running. */
int server_run_start(struct scan *scan, bool is_guess, struct vitro_error *err);
int server_run_recover(struct scan *scan, bool is_stuck, struct vitro_error *err);
/* Ends the present run, and starts a server in a clean sandbox. */
int server_run_replace(struct scan *scan, struct vitro_error *err);
int server_run_end(struct scan *scan, struct vitro_error *err);

/* ---- exchange.c: one request and its record ---- */

/* Returns 1 if it was sent, and 0 if the server was down or exploring has stopped. */
int exchange(struct scan *scan, const struct link *link, struct response *response,
	     struct vitro_error *err);
bool exchange_has_csrf_token(const struct scan *scan);
/* Returns a digest of what tells the server who is logged in. */
uint64_t exchange_identity(const struct scan *scan);

/* ---- follow.c: from a response to more requests ---- */

/* Parses the body of a response. Also notes the tokens that later requests must carry. */
int follow_parse(struct scan *scan, const struct link *request, const struct response *response,
		 struct links *links, struct vitro_error *err);
/* Returns the path that `link` on the page `page` leads to, or NULL if that is not on this server.
 */
char *follow_resolve(const struct scan *scan, const char *page, const struct links *links,
		     const struct link *link, char **external);
int follow_response(struct scan *scan, size_t index, const struct response *response,
		    struct vitro_error *err);

/* ---- declared_routes.c ---- */

int declare_table(struct scan *scan, const struct response *response, struct vitro_error *err);
int declare_source(struct scan *scan, struct vitro_error *err);

/* ---- answer.c: whether a response came from a route ---- */

bool is_login_path(const char *path);
int answer_keep(struct scan *scan, size_t index, const struct response *response,
		struct vitro_error *err);
/* Updates the routes. It may learn more when it is called again after other requests. */
int answer_judge(struct scan *scan, size_t index, struct vitro_error *err);

/* ---- routes.c ---- */

/* With `is_exact`, the names of parameters and a final slash count. */
size_t route_find(const struct scan *scan, const char *method, const char *path, bool is_exact);
/* Finds or adds a route. Stores NONE if there are too many. */
int route_ensure(struct scan *scan, const char *method, const char *path, bool is_exact,
		 size_t *index, struct vitro_error *err);
int routes_note_limit(struct scan *scan, struct vitro_error *err);
/* Sets the report's routes, and lists what was not sent, not confirmed or behind a login. */
int routes_report(struct scan *scan, struct vitro_error *err);
