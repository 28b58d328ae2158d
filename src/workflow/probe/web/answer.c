/*
 * Decides whether a response came from a route. A framework says so itself. Otherwise the response
 * must differ from what the server answers for a path that cannot exist.
 */
#include "base/fnv.h"
#include "base/text/glob.h"
#include "workflow/probe/web/parse/route_template.h"
#include "workflow/probe/web/route_hooks.h"
#include "workflow/probe/web/scan.h"

#define MISSING_NAME "vitro-no-such-page"
#define LOGIN_PATHS \
	"*login* *log-in* *log_in* *signin* *sign-in* *sign_in* */auth */auth/ */authorize */token"
#define LOGOUT_PATHS "*logout* *log-out* *log_out* *signout* *sign-out* *sign_out*"
#define ASSET_TYPES "text/css* *javascript* image/* font/* audio/* video/* *font*"
#define MAX_ECHO_SIZE (64U << 10)
#define MAX_HEADER_SIZE (8U << 10)
#define MAX_TEMPLATES 16
/* From this size on, pages of equal size are taken for one page with a different nonce or time. */
#define MIN_TELLING_SIZE 200

static struct slice without_query(const char *url)
{
	return slice_before(slice_of(url), "?");
}

static struct slice location_path(const struct response *response)
{
	struct slice path = without_query(response->location ? response->location : "");

	if (slice_skip_past(&path, "://"))
		path = slice_between(slice_end(slice_before(path, "/")), slice_end(path));
	return path;
}

bool is_login_path(const char *path)
{
	return matches_any_nocase(path, LOGIN_PATHS);
}

static bool is_wall(const struct link *link, const struct response *response, const char *target)
{
	if (response->status == 401 || response->status == 403)
		return true;
	/* Signing up and logging out lead to the login page as well. */
	return is_login_path(target) && !link->has_password &&
	       !matches_any_nocase(link->url, LOGOUT_PATHS) && !template_matches(target, link->url);
}

static int keep_body(const struct response *response, struct answer *answer)
{
	/* The body of a redirect only repeats its target. */
	const struct slice body = response->location ? location_path(response)
						     : (struct slice){ buffer_text(&response->body),
								       response->body.size };

	answer->digest = digest_add(DIGEST_START, body.at, body.size);
	answer->size = body.size;
	if (body.size > MAX_ECHO_SIZE || !slice_find(body, MISSING_NAME))
		return 0;
	return (answer->echo = strndup(body.at, body.size)) ? 0 : -1;
}

/* Returns a missing path at the top, or beside the request's own. */
static char *make_missing_path(const struct request *request, bool is_beside)
{
	struct slice path = without_query(request->link.url);

	path.size -= path.size > 1 && path.at[path.size - 1] == '/';
	while (path.size > 1 && (!is_beside || path.at[path.size - 1] != '/'))
		path.size--;
	return format_text("%.*s" MISSING_NAME, (int)path.size, path.at);
}

static bool names_route(const struct answer *answer)
{
	return answer->templates && answer->templates[0];
}

static bool has_parameters(const struct scan *scan, const struct request *request)
{
	return request->route != NONE && strchr(scan->routes[request->route].path, '{');
}

/* Returns whether the status leaves open that a route has answered. */
static bool may_be_route(const struct scan *scan, const struct request *request)
{
	const struct answer *answer = &request->answer;

	if (answer->status == 404 || answer->status == 410)
		return has_parameters(scan, request) && !answer->templates;
	return answer->status != 0 && answer->status != 405 && answer->status != 501 &&
	       !answer->only_moves_slash && request->origins != ORIGIN_BIT(ORIGIN_CHECK) &&
	       (!answer->is_asset || request->route != NONE);
}

/* Beside a parameter, the missing path would be taken by the route itself. */
static unsigned count_comparisons(const struct scan *scan, const struct request *request)
{
	return has_parameters(scan, request) ? 1 : 2;
}

int answer_keep(struct scan *scan, size_t index, const struct response *response,
		struct vitro_error *err)
{
	struct request *request = &scan->requests[index];
	struct slice header = response_header(response, ROUTE_HEADER);
	const char *type = response->type ? response->type : "";
	AUTO_FREE char *path = strndup(request->link.url, without_query(request->link.url).size);
	AUTO_FREE char *target = strndup(location_path(response).at, location_path(response).size);

	if (!path || !target)
		return error_no_memory(err);
	request->is_done = true;
	request->answer = (struct answer){
		.status = response->status,
		.type_digest = digest_add(DIGEST_START, type, strcspn(type, ";")),
		.is_wall = is_wall(&request->link, response, target),
		.is_asset = matches_any_nocase(type, ASSET_TYPES),
		.only_moves_slash =
			target[0] && strcmp(target, path) != 0 && template_matches(path, target),
	};
	if (header.size > MAX_HEADER_SIZE)
		header.size = 0;
	if (keep_body(response, &request->answer) < 0 ||
	    (header.at && !(request->answer.templates = strndup(header.at, header.size))))
		return error_no_memory(err);
	if (names_route(&request->answer) || !may_be_route(scan, request))
		return 0;
	for (unsigned i = 0, count = count_comparisons(scan, request); i < count; i++) {
		AUTO_FREE char *missing = make_missing_path(&scan->requests[index], i);

		if (!missing)
			return error_no_memory(err);
		TRY(queue_add_path(scan, ORIGIN_CHECK, "GET", missing, err));
	}
	return 0;
}

/* `name` is what the request has in place of MISSING_NAME, which a page may repeat. */
static bool looks_like(const struct answer *answer, const struct answer *missing, struct slice name)
{
	uint64_t digest = missing->echo ? DIGEST_START : missing->digest;
	size_t size = missing->size;

	if (answer->status != missing->status || answer->type_digest != missing->type_digest)
		return false;
	for (struct slice rest = slice_of(missing->echo); missing->echo;) {
		const struct slice part = slice_before(rest, MISSING_NAME);

		digest = digest_add(digest, part.at, part.size);
		if (!slice_skip_past(&rest, MISSING_NAME))
			break;
		digest = digest_add(digest, name.at, name.size);
		size = size - strlen(MISSING_NAME) + name.size;
	}
	return answer->status == 404 || answer->digest == digest ||
	       (answer->size == size && size >= MIN_TELLING_SIZE);
}

/* Returns 1 if the answer is known to differ from those for missing paths. */
static int stands_out(const struct scan *scan, const struct request *request)
{
	/* What a single-page application serves for every path is its real front page. */
	if (strcmp(request->link.url, "/") == 0 && is_get(request->link.method) &&
	    request->answer.status < 300)
		return 1;
	for (unsigned i = 0; i < count_comparisons(scan, request); i++) {
		AUTO_FREE char *path = make_missing_path(request, i);
		struct slice name = without_query(request->link.url);
		size_t missing;

		if (!path)
			return -1;
		name = slice_between(name.at + strlen(path) - strlen(MISSING_NAME),
				     slice_end(name));
		missing = queue_find(scan, "GET", path);
		if (missing == NONE || scan->requests[missing].answer.status == 0 ||
		    looks_like(&request->answer, &scan->requests[missing].answer, name))
			return 0;
	}
	return 1;
}

static void confirm(struct scan *scan, struct request *request, size_t index)
{
	unsigned origins = request->origins & ~ORIGIN_BIT(ORIGIN_CHECK);
	struct route *route;

	if (index == NONE)
		return;
	route = &scan->routes[index];
	if (request->answer.status == 405) {
		route->is_refuted = true;
		return;
	}
	/* A catch-all route was not found by every guess that it takes. */
	if (index != request->route)
		origins &= ~DECLARING_ORIGINS &
			   ~(strchr(route->path, '{') ? ORIGIN_BIT(ORIGIN_COMMON) : 0);
	route->origins |= origins;
	route->is_confirmed = request->is_confirmed = true;
	route->is_open |= !request->answer.is_wall;
	if (request->route == NONE)
		request->route = index;
}

static int confirm_named(struct scan *scan, struct request *request, struct vitro_error *err)
{
	struct slice list = slice_of(request->answer.templates);

	for (unsigned count = 0; list.size > 0 && count < MAX_TEMPLATES; count++) {
		AUTO_FREE char *path = http_client_decode(scan->client, slice_split(&list, ','));
		size_t index;

		if (!path || path[0] != '/' || strlen(path) > LINKS_MAX_LENGTH)
			continue;
		TRY(route_ensure(scan, request->link.method, path, true, &index, err));
		if (index != NONE)
			scan->routes[index].origins |= ORIGIN_BIT(ORIGIN_FRAMEWORK);
		confirm(scan, request, index);
	}
	return 0;
}

/* A link such as /users/7 belongs to a route that is known as /users/{id}. */
static int confirm_by_path(struct scan *scan, struct request *request, struct vitro_error *err)
{
	AUTO_FREE char *path = strndup(request->link.url, without_query(request->link.url).size);
	size_t index = request->route;

	if (!path)
		return error_no_memory(err);
	if (index == NONE)
		index = route_find(scan, request->link.method, path, false);
	for (size_t i = 0; i < scan->route_count && index == NONE; i++)
		if (!request->answer.templates &&
		    strcmp(scan->routes[i].method, request->link.method) == 0 &&
		    template_matches(scan->routes[i].path, path))
			index = i;
	if (index == NONE)
		TRY(route_ensure(scan, request->link.method, path, false, &index, err));
	confirm(scan, request, index);
	return 0;
}

/* Returns whether a framework's middleware has kept the request from its route. */
static bool is_turned_away(const struct scan *scan, const struct request *request)
{
	const struct answer *answer = &request->answer;
	const bool is_in_table = request->route != NONE && (scan->routes[request->route].origins &
							    ORIGIN_BIT(ORIGIN_FRAMEWORK));

	return answer->templates && (is_in_table || answer->is_wall || answer->status / 100 == 3);
}

int answer_judge(struct scan *scan, size_t index, struct vitro_error *err)
{
	struct request *request = &scan->requests[index];
	const struct answer *answer = &request->answer;
	int is_route;

	if (request->origins == ORIGIN_BIT(ORIGIN_CHECK))
		return 0;
	if (names_route(answer))
		return confirm_named(scan, request, err);
	if (!may_be_route(scan, request) || is_turned_away(scan, request))
		return 0;
	if ((is_route = stands_out(scan, request)) < 0)
		return error_no_memory(err);
	return is_route ? confirm_by_path(scan, request, err) : 0;
}
