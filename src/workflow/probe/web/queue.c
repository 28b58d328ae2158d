/* The requests to send, and their order. */
#include "base/text/ascii.h"
#include "base/text/compare.h"
#include "base/text/glob.h"
#include "workflow/probe/web/scan.h"

#define MAX_FOLLOWED 300
#define MAX_HOPS 5
#define MAX_STATE_DEPTH 3
#define MAX_REQUESTS 5000

/* A GET should change nothing, but one with such a word in its path often does. */
#define CHANGING_PATHS                                                                            \
	"*logout* *log-out* *log_out* *signout* *sign-out* *sign_out* *delete* *remove* */del/* " \
	"*destroy* *[/_-]reset* *[/_-]clear* *purge* *shutdown* *toggle*"

#define RETURN_QUERIES "next=* redirect* return* came_from=*"

void request_release(struct request *request)
{
	link_release(&request->link);
	free(request->page);
	free(request->answer.templates);
	free(request->answer.echo);
}

static bool is_writing_method(const char *method)
{
	return !is_get(method) && strcmp(method, "OPTIONS") != 0;
}

static bool changes_state(const struct link *link)
{
	if (link->origin == ORIGIN_USER || link->origin == ORIGIN_CHECK)
		return false;
	return is_writing_method(link->method) || matches_any_nocase(link->url, CHANGING_PATHS);
}

static unsigned state_depth(const struct scan *scan, size_t state)
{
	unsigned depth = 0;

	for (size_t at = state; at != NONE; at = scan->requests[at].state)
		depth++;
	return depth;
}

#define TEXT_OF(number) #number
#define LIMIT_TEXT(number) TEXT_OF(number)

/* Without memory for the path, the request counts as skipped. */
static bool is_skipped(const struct probe_session *session, const struct link *link)
{
	AUTO_FREE char *path = strndup(link->url, strcspn(link->url, "?"));

	return !path || probe_session_skips(session, path) ||
	       (link->route && probe_session_skips(session, link->route));
}

static const char *find_obstacle(struct scan *scan, const struct request *request)
{
	const struct link *link = &request->link;

	if (link->origin == ORIGIN_USER || link->origin == ORIGIN_CHECK)
		return NULL;
	if (is_skipped(scan->session, link))
		return "it matches --skip";
	if (request->hops > MAX_HOPS)
		return "it is more than " LIMIT_TEXT(MAX_HOPS) " links away";
	if (!(request->origins & DECLARING_ORIGINS) && request->hops > 0 &&
	    ++scan->followed > MAX_FOLLOWED)
		return "only " LIMIT_TEXT(MAX_FOLLOWED) " links are followed";
	if (!request->changes_state)
		return NULL;
	if (state_depth(scan, request->state) >= MAX_STATE_DEPTH)
		return "it takes " LIMIT_TEXT(MAX_STATE_DEPTH) " changes to get there";
	return scan->outside_state;
}

/* Takes ownership of the request's strings. */
static int append(struct scan *scan, struct request *request, struct vitro_error *err)
{
	AUTO(request_release) struct request own = *request;
	struct request *added;

	if (scan->request_count == MAX_REQUESTS)
		return probe_session_note_incomplete(scan->session, "the remaining requests", err,
						     "only %d requests are listed", MAX_REQUESTS);
	own.changes_state = changes_state(&own.link);
	own.withheld = find_obstacle(scan, &own);
	if (!(added = ARRAY_ADD(scan->requests, scan->request_count)))
		return error_no_memory(err);
	*added = own;
	own = (struct request){ 0 };
	return 0;
}

static struct slice without_return_address(const char *url)
{
	const char *query = strchr(url, '?');

	return query && matches_any_nocase(query + 1, RETURN_QUERIES) ? slice_between(url, query)
								      : slice_of(url);
}

static bool is_number(struct slice text)
{
	return slice_skip_any(&text, DIGITS) && text.size == 0;
}

/* Each change costs a server, and a list has the same form or link for each of its items. */
static bool is_same_target(const char *one_url, const char *other_url)
{
	struct slice one = without_return_address(one_url),
		     other = without_return_address(other_url);

	while (one.size > 0 && other.size > 0) {
		const struct slice a = slice_split(&one, '/'), b = slice_split(&other, '/');

		if (!(a.size == b.size && memcmp(a.at, b.at, a.size) == 0) &&
		    !(is_number(a) && is_number(b)))
			return false;
	}
	return one.size == other.size && ends_with(one_url, "/") == ends_with(other_url, "/");
}

static bool is_same(const struct request *known, const struct link *other)
{
	const struct link *one = &known->link;

	if (strcmp(one->method, other->method) != 0)
		return false;
	/* Two routes may differ in nothing but a number. */
	if (strcmp(one->url, other->url) != 0 &&
	    (!known->changes_state || one->route || other->route || other->origin == ORIGIN_USER ||
	     !is_same_target(one->url, other->url)))
		return false;
	/* A form's values include tokens, which differ each time. */
	return !is_writing_method(one->method) ||
	       (is_same_text(one->fields, other->fields) &&
		(one->fields || is_same_text(one->body, other->body)));
}

size_t queue_find(const struct scan *scan, const char *method, const char *path)
{
	for (size_t i = 0; i < scan->request_count; i++)
		if (strcmp(scan->requests[i].link.url, path) == 0 &&
		    strcmp(scan->requests[i].link.method, method) == 0)
			return i;
	return NONE;
}

static void merge(struct scan *scan, struct request *known, const struct request *request)
{
	known->origins |= request->origins;
	known->is_fallback &= request->is_fallback;
	if (known->route == NONE)
		known->route = request->route;
	if (known->withheld && request->hops == 0) {
		known->hops = 0;
		known->withheld = find_obstacle(scan, known);
	}
}

/* An empty object gets further in most handlers than no body at all. */
static struct link with_body(const struct link *link)
{
	struct link whole = *link;

	if (!link->body && is_writing_method(link->method) && strcmp(link->method, "DELETE") != 0) {
		whole.body = (char *)"{}";
		whole.type = TYPE_JSON;
	}
	return whole;
}

int queue_add(struct scan *scan, const struct link *found, size_t from, bool is_fallback,
	      struct vitro_error *err)
{
	const struct link whole = with_body(found), *link = &whole;
	const bool has_page = link->fields && !is_get(link->method) && from != NONE &&
			      !scan->requests[from].changes_state;
	struct request request = { .origins = ORIGIN_BIT(link->origin),
				   .route = NONE,
				   .state = scan->state,
				   .hops = from == NONE ? 0 : scan->requests[from].hops + 1,
				   .is_fallback = is_fallback };

	if (link->route)
		TRY(route_ensure(scan, link->method, link->route, link->origin == ORIGIN_FRAMEWORK,
				 &request.route, err));
	if (request.route != NONE)
		scan->routes[request.route].origins |= request.origins;
	for (size_t i = 0; i < scan->request_count; i++) {
		if (is_same(&scan->requests[i], link)) {
			merge(scan, &scan->requests[i], &request);
			return 0;
		}
	}
	if (link_copy(&request.link, link) < 0 ||
	    (has_page && !(request.page = strdup(scan->requests[from].link.url)))) {
		request_release(&request);
		return error_no_memory(err);
	}
	return append(scan, &request, err);
}

int queue_add_path(struct scan *scan, enum origin origin, const char *method, const char *path,
		   struct vitro_error *err)
{
	AUTO_FREE char *encoded = http_client_encode(path);

	if (!encoded)
		return error_no_memory(err);
	return queue_add(scan, &(struct link){ .origin = origin, .method = method, .url = encoded },
			 NONE, false, err);
}

int queue_repeat(struct scan *scan, size_t index, size_t state, struct vitro_error *err)
{
	const struct request *first = &scan->requests[index];
	struct request request = { .origins = first->origins,
				   .route = first->route,
				   .state = state,
				   .hops = first->hops,
				   .is_fallback = first->is_fallback,
				   .is_repeat = true };

	for (size_t i = 0; i < scan->request_count; i++)
		if (scan->requests[i].state == state && is_same(&scan->requests[i], &first->link))
			return 0;
	if (link_copy(&request.link, &first->link) < 0 ||
	    (first->page && !(request.page = strdup(first->page)))) {
		request_release(&request);
		return error_no_memory(err);
	}
	return append(scan, &request, err);
}

bool queue_needs(const struct scan *scan, const struct request *request)
{
	const struct route *route = request->route != NONE ? &scan->routes[request->route] : NULL;

	if (request->is_done || !request->is_fallback || !route)
		return !request->is_done;
	return request->is_repeat ? !route->is_open : !route->is_confirmed;
}

/*
 * Reading comes first, because it can make other requests needless. A request for the present state
 * saves a start of the server.
 */
size_t queue_next(const struct scan *scan, bool only_reading)
{
	size_t best = NONE;
	unsigned best_rank = 0;

	for (size_t i = 0; i < scan->request_count; i++) {
		const struct request *request = &scan->requests[i];
		const bool is_here = request->state == scan->state;
		unsigned rank;

		if (request->withheld || !queue_needs(scan, request))
			continue;
		if (is_here && !request->changes_state)
			return i;
		rank = 1U + is_here + (request->is_fallback ? 0U : 2U);
		if (!only_reading && rank > best_rank) {
			best = i;
			best_rank = rank;
		}
	}
	return best;
}

void queue_abandon_state(struct scan *scan)
{
	for (size_t i = 0; i < scan->request_count; i++)
		if (scan->requests[i].state == scan->state && !scan->requests[i].is_done)
			scan->requests[i].state = scan->requests[scan->state].state;
}
