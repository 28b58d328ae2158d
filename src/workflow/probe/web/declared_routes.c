/* Queues a request for each route that the running framework or the source declares. */
#include "base/text/ascii.h"
#include "base/text/set_text.h"
#include "workflow/probe/web/parse/route_template.h"
#include "workflow/probe/web/scan.h"
#include "json/io.h"
#include "json/members.h"

#define MAX_GAPS 200
#define MAX_EXAMPLES 2

static bool is_path(const char *text)
{
	return text && text[0] == '/' && strlen(text) <= LINKS_MAX_LENGTH;
}

/* Nothing says what such a request should carry, so one from a form or a document is preferred. */
static int add_request(struct scan *scan, enum origin origin, const char *method, const char *route,
		       const char *example, bool is_fallback, struct vitro_error *err)
{
	AUTO_FREE char *path = http_client_encode(example);
	const struct link link = {
		.origin = origin, .method = method, .url = path, .route = (char *)route
	};

	if (!path)
		return error_no_memory(err);
	return queue_add(scan, &link, NONE, is_fallback || !is_get(method), err);
}

static int add_table_route(struct scan *scan, const json_t *route, const char *name,
			   struct vitro_error *err)
{
	const char *method = http_method(slice_of(name));
	const char *path = text_at(route, "path");

	if (!is_path(path))
		return probe_session_unexplored(scan->session, "a route", err,
						"its path is not valid");
	/* Frameworks answer these two by themselves. */
	if (!method && (strcmp(name, "HEAD") == 0 || strcmp(name, "OPTIONS") == 0))
		return 0;
	if (!method)
		return probe_session_unexplored(scan->session, path, err,
						"vitro does not send the method %.20s", name);
	/* The second example is for when another route takes the first. */
	for (size_t i = 0; i < MAX_EXAMPLES; i++) {
		const char *example = json_c_string(json_array_get(member(route, "examples"), i));

		TRY(add_request(scan, ORIGIN_FRAMEWORK, method, path,
				is_path(example) ? example : path, i > 0, err));
	}
	return 0;
}

int declare_table(struct scan *scan, const struct response *response, struct vitro_error *err)
{
	AUTO_JSON json_t *table =
		json_read(buffer_text(&response->body), response->body.size, 0, NULL);
	const char *framework = text_at(table, "framework");
	size_t budget = MAX_ROUTES;

	if (!framework[0] || framework[strspn(framework, LOWER_CASE)] || strlen(framework) > 20)
		return 0;
	TRY(set_text(&scan->framework, framework, err));
	FOR_EACH (route, member(table, "routes")) {
		FOR_EACH (method, member(route, "methods")) {
			if (budget-- == 0)
				return routes_note_limit(scan, err);
			if (json_c_string(method))
				TRY(add_table_route(scan, route, json_c_string(method), err));
		}
	}
	FOR_EACH (link, member(table, "links"))
		if (link_at < MAX_GAPS && is_path(json_c_string(link)))
			TRY(queue_add_path(scan, ORIGIN_COMMON, "GET", json_c_string(link), err));
	FOR_EACH (gap, member(table, "gaps"))
		if (gap_at < MAX_GAPS) {
			AUTO_FREE char *what = strndup(text_at(gap, "what"), LINKS_MAX_LENGTH);

			if (!what)
				return error_no_memory(err);
			TRY(probe_session_unexplored(scan->session, what, err, "%.200s",
						     text_at(gap, "why")));
		}
	return 0;
}

struct visit {
	struct scan *scan;
	size_t budget;
	struct vitro_error *err;
	int status;
};

/*
 * Returns whether the framework has listed this route. It may have a prefix there that the source
 * computes, or that the scan has missed.
 */
static bool is_in_table(struct scan *scan, const struct source_route *declared, const char *path)
{
	bool is_found = false;

	for (size_t i = 0; i < scan->route_count; i++) {
		struct route *route = &scan->routes[i];

		if (!(route->origins & ORIGIN_BIT(ORIGIN_FRAMEWORK)) ||
		    (declared->method && strcmp(declared->method, route->method) != 0))
			continue;
		if (template_equals(route->path, path))
			route->origins |= ORIGIN_BIT(ORIGIN_SOURCE);
		is_found |= template_ends_with(route->path, path);
	}
	return is_found;
}

static int add_source_route(void *context, const struct source_route *declared, const char *path)
{
	struct visit *visit = context;
	AUTO_FREE char *example = NULL;

	if (visit->budget == 0 || !is_path(path)) {
		visit->scan->source.is_cut = true;
		return 0;
	}
	visit->budget--;
	if (is_in_table(visit->scan, declared, path))
		return 0;
	if (!(example = template_example(path)))
		return -1;
	return visit->status = add_request(visit->scan, ORIGIN_SOURCE,
					   declared->method ? declared->method : "GET", path,
					   example, false, visit->err);
}

int declare_source(struct scan *scan, struct vitro_error *err)
{
	struct probe_session *session = scan->session;
	const struct strlist *names = &scan->source.variables;
	struct visit visit = { .scan = scan, .budget = MAX_ROUTES, .err = err };

	for (size_t i = 0; i < names->count; i++)
		if (!strlist_has(&session->variables, names->items[i]) &&
		    strlist_add(&session->variables, names->items[i]) < 0)
			return error_no_memory(err);
	if (source_visit_routes(&scan->source, add_source_route, &visit) < 0)
		return visit.status < 0 ? visit.status : error_no_memory(err);
	if (!scan->source.is_cut)
		return 0;
	return probe_session_unexplored(session, "the source", err, "it has more than vitro reads");
}
