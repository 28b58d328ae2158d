/* Explores a web application. scan.h describes the order of its requests. */
#include "data/probe/common_urls.list.h"
#include "workflow/probe/web/route_hooks.h"
#include "workflow/probe/web/scan.h"
#include "workflow/probe/web/source_files.h"

static const char *const common_paths[] = { DATA_COMMON_URLS };

/*
 * A token is valid only with the cookies of the server that made it, so a form is fetched again.
 * Stores the request to send, and returns as exchange() does.
 */
static int refresh(struct scan *scan, const struct request *request, struct link *link,
		   struct vitro_error *err)
{
	const bool needs_token = !is_get(request->link.method) && !exchange_has_csrf_token(scan);
	const struct link page = { .origin = ORIGIN_CHECK,
				   .method = "GET",
				   .url = request->page || !needs_token ? request->page
									: scan->csrf_page };
	AUTO_RESPONSE struct response response = { 0 };
	AUTO_LINKS struct links links = { 0 };
	int status;

	if (link_copy(link, &request->link) < 0)
		return error_no_memory(err);
	if (!request->changes_state || !page.url)
		return 1;
	if ((status = exchange(scan, &page, &response, err)) <= 0)
		return status;
	TRY(follow_parse(scan, &page, &response, &links, err));
	for (size_t i = 0; i < links.count && link->fields; i++) {
		struct link *form = &links.items[i];
		AUTO_FREE char *path = NULL;

		if (!form->body || !form->fields || strcmp(form->fields, link->fields) != 0)
			continue;
		path = follow_resolve(scan, page.url, &links, form, NULL);
		if (path && strcmp(path, link->url) == 0) {
			free(link->body);
			link->body = take_pointer(&form->body);
			break;
		}
	}
	return 1;
}

/* Returns as exchange() does. */
static int send_request(struct scan *scan, size_t index, struct response *response,
			struct vitro_error *err)
{
	AUTO(link_release) struct link link = { 0 };
	const int status = refresh(scan, &scan->requests[index], &link, err);

	return status <= 0 ? status : exchange(scan, &link, response, err);
}

/* Sends again the requests that lead to `state`. Returns whether the server is now in it. */
static int replay(struct scan *scan, size_t state, struct vitro_error *err)
{
	AUTO_RESPONSE struct response response = { 0 };
	AUTO_LINKS struct links links = { 0 };
	int status;

	if (state == NONE)
		return scan->server.port > 0;
	if ((status = replay(scan, scan->requests[state].state, err)) <= 0 ||
	    (status = send_request(scan, state, &response, err)) <= 0)
		return status;
	scan->state = state;
	TRY(follow_parse(scan, &scan->requests[state].link, &response, &links, err));
	return 1;
}

/* A refusal says that nothing was done. A refused login may still count towards a lock-out. */
static bool has_changed_state(const struct request *request)
{
	const struct answer *answer = &request->answer;
	const bool is_refused = answer->is_wall || (answer->status >= 400 && answer->status < 500);

	return request->changes_state && (!is_refused || request->link.has_password);
}

/* Returns as exchange() does. */
static int visit(struct scan *scan, size_t index, struct vitro_error *err)
{
	AUTO_RESPONSE struct response response = { 0 };
	const int status = send_request(scan, index, &response, err);

	if (status <= 0)
		return status;
	TRY(answer_keep(scan, index, &response, err));
	if (has_changed_state(&scan->requests[index]))
		scan->state = index;
	TRY(answer_judge(scan, index, err));
	TRY(follow_response(scan, index, &response, err));
	return 1;
}

static bool can_go_on(const struct scan *scan)
{
	return scan->server.port && !scan->session->reached_limit && !scan->session->is_cancelled;
}

static int visit_reading(struct scan *scan, struct vitro_error *err)
{
	for (size_t next; can_go_on(scan) && (next = queue_next(scan, true)) != NONE;)
		TRY(visit(scan, next, err));
	return 0;
}

static bool is_behind_wall(const struct scan *scan, const struct request *request)
{
	return request->answer.is_wall && !request->is_repeat && !request->link.has_password &&
	       request->origins != ORIGIN_BIT(ORIGIN_CHECK) &&
	       (request->route == NONE || !scan->routes[request->route].is_open);
}

static int repeat_walled(struct scan *scan, bool changes_state, struct vitro_error *err)
{
	for (size_t i = 0, count = scan->request_count; i < count; i++)
		if (scan->requests[i].changes_state == changes_state &&
		    is_behind_wall(scan, &scan->requests[i]))
			TRY(queue_repeat(scan, i, scan->state, err));
	return 0;
}

/* A new cookie may only carry an error message, so the pages show whether the login has worked. */
static int use_login(struct scan *scan, size_t login, struct vitro_error *err)
{
	const size_t first = scan->request_count;
	bool is_let_in;
	size_t end;

	TRY(repeat_walled(scan, false, err));
	end = scan->request_count;
	is_let_in = end == first && scan->login == NONE;
	TRY(visit_reading(scan, err));
	for (size_t i = first; i < end; i++)
		is_let_in |= scan->requests[i].is_done && !scan->requests[i].answer.is_wall;
	if (!is_let_in || scan->state != login)
		return 0;
	scan->login = login;
	return repeat_walled(scan, true, err);
}

/* A request with a password may have created the account that another one can log in to. */
static int use_account(struct scan *scan, size_t signup, struct vitro_error *err)
{
	bool has_wall = false;

	for (size_t i = 0; i < scan->request_count; i++)
		has_wall |= is_behind_wall(scan, &scan->requests[i]);
	for (size_t i = 0, count = scan->request_count; i < count && has_wall; i++) {
		const struct request *other = &scan->requests[i];

		if (other->link.has_password && other->state == NONE &&
		    strcmp(other->link.url, scan->requests[signup].link.url) != 0)
			TRY(queue_repeat(scan, i, scan->state, err));
	}
	return 0;
}

static int visit_in_own_server(struct scan *scan, size_t index, struct vitro_error *err)
{
	const size_t state = scan->requests[index].state;
	uint64_t identity;
	int status;

	if (!scan->clean_spec || scan->state != state) {
		TRY(server_run_replace(scan, err));
		TRY(status = replay(scan, state, err));
		if (!status && can_go_on(scan))
			scan->requests[index].withheld =
				"the requests that lead to it failed this time";
		if (!status)
			return 0;
	}
	identity = exchange_identity(scan);
	TRY(visit(scan, index, err));
	if (scan->login != NONE && is_behind_wall(scan, &scan->requests[index]))
		TRY(queue_repeat(scan, index, scan->login, err));
	if (scan->state == index && scan->requests[index].link.has_password &&
	    scan->requests[index].answer.status < 400) {
		if (state == NONE && !is_login_path(scan->requests[index].link.url))
			TRY(use_account(scan, index, err));
		if (exchange_identity(scan) != identity)
			TRY(use_login(scan, index, err));
	}
	return visit_reading(scan, err);
}

static int request_all(struct scan *scan, struct vitro_error *err)
{
	const struct strlist *own = &scan->session->probe->paths;

	for (size_t i = 0; i < ARRAY_SIZE(common_paths); i++)
		TRY(queue_add_path(scan, ORIGIN_COMMON, "GET", common_paths[i], err));
	for (size_t i = 0; i < own->count; i++)
		TRY(queue_add_path(scan, ORIGIN_USER, "GET", own->items[i], err));
	TRY(visit_reading(scan, err));
	TRY(declare_source(scan, err));
	TRY(visit_reading(scan, err));
	for (size_t next; can_go_on(scan) && (next = queue_next(scan, false)) != NONE;)
		TRY(visit_in_own_server(scan, next, err));
	TRY(server_run_end(scan, err));
	return routes_report(scan, err);
}

/* A new sandbox cannot undo what a request has done to a database elsewhere, or on the host. */
static const char *find_outside_state(const struct probe_session *session)
{
	if (sandbox_network(session->sandbox) != NETWORK_NONE)
		return "it may change data, and the server has a network";
	if (probe_session_has_writable_mount(session))
		return "it may change data, and the server has a writable mount";
	return NULL;
}

static int explore_server(struct scan *scan, struct vitro_error *err)
{
	struct probe_session *session = scan->session;

	scan->outside_state = find_outside_state(session);
	TRY(probe_session_set_field(session, "port", json_integer(scan->server.port), err));
	TRY(http_client_new(&scan->client, err));
	html_parser_new(&scan->html, &scan->html_failure);
	TRY(source_files_read(session, &scan->source, err));
	return request_all(scan, err);
}

static void scan_release(struct scan *scan)
{
	char *const texts[] = { scan->csrf_token, scan->access_token, scan->last_request,
				scan->framework, scan->csrf_page };

	server_release(&scan->server);
	clean_sandbox_release(&scan->clean);
	vitro_spec_free(scan->clean_spec);
	http_client_free(&scan->client);
	free(scan->html);
	source_release(&scan->source);
	strlist_release(&scan->hook_variables);
	strlist_release(&scan->cookies);
	for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
		free(texts[i]);
	for (size_t i = 0; i < scan->request_count; i++)
		request_release(&scan->requests[i]);
	free(scan->requests);
	for (size_t i = 0; i < scan->route_count; i++)
		free(scan->routes[i].path);
	free(scan->routes);
	buffer_release(&scan->table);
}

int explore_web(struct probe_session *session, bool is_guess, uint16_t *port,
		struct vitro_error *err)
{
	AUTO(scan_release)
	struct scan scan = {
		.session = session, .server = { .session = session }, .state = NONE, .login = NONE
	};

	TRY(route_hooks_variables(session, &scan.hook_variables, err));
	TRY(server_run_start(&scan, is_guess, err));
	*port = scan.server.port;
	session->runs = *port > 0;
	if (session->runs)
		TRY(explore_server(&scan, err));
	/* A sandbox that is lost shows at its next use. */
	if (session->sandbox)
		route_hooks_remove(session->sandbox, &session->files, NULL);
	if (!session->runs && is_guess)
		return 0;
	if (!session->runs &&
	    buffer_printf(&scan.table, "[vitro: the server did not listen]\n") < 0)
		return error_no_memory(err);
	if (json_array_size(session->endpoints) == 0)
		TRY(directory_write(&session->directory, "web/root-response.txt", &scan.table,
				    err));
	return directory_write(&session->directory, "web/endpoint-scan.txt", &scan.table, err);
}
