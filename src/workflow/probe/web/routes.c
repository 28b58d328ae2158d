/* The table of routes, and what the report says of it. */
#include "workflow/probe/web/parse/route_template.h"
#include "workflow/probe/web/scan.h"
#include "json/members.h"

size_t route_find(const struct scan *scan, const char *method, const char *path, bool is_exact)
{
	size_t found = NONE;

	for (size_t i = 0; i < scan->route_count; i++) {
		const struct route *route = &scan->routes[i];

		if (strcmp(route->method, method) != 0)
			continue;
		if (strcmp(route->path, path) == 0)
			return i;
		if (!is_exact && found == NONE && template_equals(route->path, path))
			found = i;
	}
	return found;
}

int routes_note_limit(struct scan *scan, struct vitro_error *err)
{
	return probe_session_note_incomplete(scan->session, "the remaining routes", err,
					     "only the first %d routes are listed", MAX_ROUTES);
}

int route_ensure(struct scan *scan, const char *method, const char *path, bool is_exact,
		 size_t *index, struct vitro_error *err)
{
	AUTO_FREE char *copy = NULL;
	struct route *route;

	if ((*index = route_find(scan, method, path, is_exact)) != NONE)
		return 0;
	if (scan->route_count == MAX_ROUTES)
		return routes_note_limit(scan, err);
	if (!(copy = strdup(path)) || !(route = ARRAY_ADD(scan->routes, scan->route_count)))
		return error_no_memory(err);
	*route = (struct route){ .method = method, .path = take_pointer(&copy) };
	*index = scan->route_count - 1;
	return 0;
}

static bool was_let_in(const struct scan *scan, const struct request *request)
{
	for (size_t i = 0; i < scan->request_count; i++) {
		const struct request *other = &scan->requests[i];

		if (other->answer.status && !other->answer.is_wall &&
		    strcmp(other->link.url, request->link.url) == 0 &&
		    strcmp(other->link.method, request->link.method) == 0)
			return true;
	}
	return false;
}

/* Stores why the request leaves something unexplored. Returns 0 if it does not. */
static int explain(const struct scan *scan, const struct request *request, struct buffer *why)
{
	const struct route *route = request->route != NONE ? &scan->routes[request->route] : NULL;
	const long status = request->answer.status;
	const bool is_declared = route && (route->origins & DECLARING_ORIGINS);

	if (!request->is_done && !queue_needs(scan, request))
		return 0;
	if (!request->is_done)
		TRY(buffer_printf(why, "not sent: %s",
				  request->withheld ? request->withheld
						    : "exploring stopped first"));
	else if (status == 0)
		TRY(buffer_printf(why, "it got no answer"));
	else if (request->answer.is_wall && !(route ? route->is_open : was_let_in(scan, request)))
		TRY(buffer_printf(why, "it needs a login or a permission: the answer was %ld%s",
				  status, status < 400 ? ", to a login page" : ""));
	else if (is_declared && !route->is_confirmed && !route->is_refuted)
		TRY(buffer_printf(why, "no request reached this route: %s was answered with %ld%s",
				  request->link.url, status,
				  request->is_confirmed ? " by another" : ""));
	else if (!route && (request->origins & ORIGIN_BIT(ORIGIN_FORM)) && !request->answer.is_wall)
		TRY(buffer_printf(why, "the form reached no route: the answer was %ld", status));
	return why->size > 0;
}

static int list_unexplored(struct scan *scan, const struct request *request,
			   struct vitro_error *err)
{
	struct route *route = request->route != NONE ? &scan->routes[request->route] : NULL;
	AUTO_BUFFER struct buffer why = { 0 };
	AUTO_FREE char *what = NULL;
	int is_unexplored;

	if (request->origins == ORIGIN_BIT(ORIGIN_CHECK) || request->is_repeat ||
	    (route && route->is_reported))
		return 0;
	is_unexplored = explain(scan, request, &why);
	what = format_text("%s %s", request->link.method, route ? route->path : request->link.url);
	if (is_unexplored < 0 || !what)
		return error_no_memory(err);
	if (route)
		route->is_reported = is_unexplored;
	return is_unexplored ? probe_session_unexplored(scan->session, what, err, "%s", why.data)
			     : 0;
}

/* The source alone is no proof that a route exists, but the running server's own word is. */
static bool exists(const struct route *route)
{
	return route->is_confirmed ||
	       (!route->is_refuted &&
		(route->origins & (ORIGIN_BIT(ORIGIN_FRAMEWORK) | ORIGIN_BIT(ORIGIN_OPENAPI))));
}

static int compare_routes(const void *one, const void *other)
{
	const struct route *a = one, *b = other;
	const int order = strcmp(a->path, b->path);

	if (order != 0 || is_get(a->method) == is_get(b->method))
		return order != 0 ? order : strcmp(a->method, b->method);
	return is_get(a->method) ? -1 : 1;
}

static json_t *list_origins(unsigned origins)
{
	static const char *const names[] = {
		[ORIGIN_FRAMEWORK] = "framework", [ORIGIN_SOURCE] = "source",
		[ORIGIN_OPENAPI] = "openapi",	  [ORIGIN_FORM] = "form",
		[ORIGIN_SCRIPT] = "script",	  [ORIGIN_JSON] = "json",
		[ORIGIN_LINK] = "link",		  [ORIGIN_REDIRECT] = "redirect",
		[ORIGIN_ALLOW] = "allow",	  [ORIGIN_COMMON] = "guess",
		[ORIGIN_USER] = "user",
	};
	json_t *list = json_array();

	for (unsigned i = 0; i < ARRAY_SIZE(names); i++)
		if (origins & ORIGIN_BIT(i))
			list = json_with_item(list, json_string(names[i]));
	return list;
}

/* Makes one row of the routes from `*at` on that share a path, and moves past them. */
static int add_row(const struct scan *scan, size_t *at, json_t *rows)
{
	const char *path = scan->routes[*at].path;
	AUTO_JSON json_t *methods = json_array(), *unconfirmed = json_array();
	unsigned origins = 0;

	for (; *at < scan->route_count && strcmp(scan->routes[*at].path, path) == 0; ++*at) {
		const struct route *route = &scan->routes[*at];

		if (!exists(route))
			continue;
		origins |= route->origins;
		TRY(json_array_append_new(methods, json_string(route->method)));
		if (!route->is_confirmed)
			TRY(json_array_append_new(unconfirmed, json_string(route->method)));
	}
	if (json_array_size(methods) == 0)
		return 0;
	return json_array_append_new(rows, json_pack("{so sO sO so}", "path",
						     probe_session_masked_text(scan->session, path),
						     "methods", methods, "unconfirmed", unconfirmed,
						     "found_by", list_origins(origins)));
}

/* A route that shares its only example with another has no request of its own. */
static int list_unrequested(struct scan *scan, const struct route *route, struct vitro_error *err)
{
	AUTO_FREE char *what = NULL;

	if (route->is_confirmed || route->is_refuted || route->is_reported ||
	    !(route->origins & DECLARING_ORIGINS))
		return 0;
	if (!(what = format_text("%s %s", route->method, route->path)))
		return error_no_memory(err);
	return probe_session_unexplored(scan->session, what, err, "no request reached this route");
}

int routes_report(struct scan *scan, struct vitro_error *err)
{
	struct probe_session *session = scan->session;
	AUTO_JSON json_t *rows = json_array();

	for (size_t i = 0; i < scan->request_count; i++)
		if (scan->requests[i].is_done)
			TRY(answer_judge(scan, i, err));
	if (!scan->framework)
		TRY(probe_session_unexplored(
			session, "routes that nothing links to", err,
			"no framework that vitro knows has listed its routes"));
	for (size_t i = 0; i < scan->request_count; i++)
		TRY(list_unexplored(scan, &scan->requests[i], err));
	/* The requests refer to routes by index, so this comes last. */
	if (scan->route_count > 0)
		qsort(scan->routes, scan->route_count, sizeof(*scan->routes), compare_routes);
	for (size_t i = 0; i < scan->route_count; i++)
		TRY(list_unrequested(scan, &scan->routes[i], err));
	for (size_t at = 0; at < scan->route_count;)
		if (add_row(scan, &at, rows) < 0)
			return error_no_memory(err);
	TRY(probe_session_set_field(
		session, "framework",
		scan->framework ? probe_session_masked_text(session, scan->framework) : json_null(),
		err));
	return probe_session_set_field(session, "routes", take_pointer(&rows), err);
}
