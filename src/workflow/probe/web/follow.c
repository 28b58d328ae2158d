/* Turns a response into more requests: its redirect, headers, links, forms and scripts. */
#include "base/text/set_text.h"
#include "workflow/probe/web/route_hooks.h"
#include "workflow/probe/web/scan.h"
#include "json/io.h"
#include "json/members.h"

#define MAX_EXTERNAL_LINKS 100

static int note_unread(struct scan *scan, const struct link *request, const char *why,
		       struct vitro_error *err)
{
	AUTO_FREE char *what = format_text("the links in %s", request->url);

	return what ? probe_session_unexplored(scan->session, what, err, "%s", why)
		    : error_no_memory(err);
}

/* Jansson refuses an integer of more than 64 bits, but a sample must stay an integer if it can. */
static json_t *read_document(const struct buffer *body)
{
	json_t *document = json_read(buffer_text(body), body->size, JSON_ALLOW_NUL, NULL);

	if (document || errno != EBADMSG)
		return document;
	return json_read(buffer_text(body), body->size, JSON_ALLOW_NUL | JSON_DECODE_INT_AS_REAL,
			 NULL);
}

static int parse_json(struct scan *scan, const struct link *request, const struct buffer *body,
		      struct links *links)
{
	AUTO_JSON json_t *document = read_document(body);
	const char *const *key = WORDS("access_token", "accessToken", "token");
	int is_openapi;

	if (!document) {
		links->is_cut |= errno == EFBIG;
		return errno == ENOMEM ? -1 : 0;
	}
	for (; *key && request->has_password; key++)
		if (string_at(document, *key))
			TRY(set_text(&scan->access_token, string_at(document, *key), NULL));
	TRY(is_openapi = links_in_openapi(document, links));
	return is_openapi ? 0 : links_in_json(document, links);
}

static bool has_type(const struct response *response, const char *word)
{
	return response->type && strcasestr(response->type, word);
}

int follow_parse(struct scan *scan, const struct link *request, const struct response *response,
		 struct links *links, struct vitro_error *err)
{
	const struct slice body = { buffer_text(&response->body), response->body.size };
	const char first = body.at[strspn(body.at, " \t\r\n")];
	const bool is_script = has_type(response, "javascript");
	const bool is_json = !is_script && (first == '{' || first == '[');
	const bool is_html =
		!is_json && (response->type ? has_type(response, "html") : first == '<');

	if (is_html && !scan->html)
		return probe_session_unexplored(scan->session, "the links and forms in HTML", err,
						"%s", scan->html_failure.message);
	if ((is_script && links_in_script(body, links) < 0) ||
	    (is_json && parse_json(scan, request, &response->body, links) < 0) ||
	    (is_html && links_in_html(scan->html, body, links) < 0))
		return error_no_memory(err);
	if (links->csrf_token)
		TRY(set_text(&scan->csrf_token, links->csrf_token, err));
	if (slice_starts(body, "openapi:") || slice_starts(body, "swagger:"))
		return note_unread(scan, request, "vitro reads OpenAPI in JSON, but not in YAML",
				   err);
	if (links->is_cut)
		return note_unread(scan, request, "it has more than vitro reads", err);
	if (response->end != RESPONSE_WHOLE && (is_script || is_json || is_html))
		return note_unread(scan, request, response->failure, err);
	return 0;
}

char *follow_resolve(const struct scan *scan, const char *page, const struct links *links,
		     const struct link *link, char **external)
{
	const uint16_t port = scan->server.port;
	AUTO_FREE char *base = NULL, *resolved = NULL;
	enum link_kind kind;

	/* A form without an action goes to its own page, whatever the base. */
	if (!link->url[0])
		return strdup(page);
	if (link->url[0] == '?')
		resolved = format_text("%.*s%s", (int)strcspn(page, "?"), page, link->url);
	if (resolved)
		return http_client_encode(resolved);
	if (links->base &&
	    http_client_resolve(scan->client, port, page, links->base, &base) == LINK_OWN)
		page = base;
	kind = http_client_resolve(scan->client, port, page, link->url, &resolved);
	if (kind == LINK_EXTERNAL && external)
		*external = take_pointer(&resolved);
	return kind == LINK_OWN ? take_pointer(&resolved) : NULL;
}

static int add_external_link(struct probe_session *session, const struct link *link,
			     const char *url, struct vitro_error *err)
{
	struct strlist *foreign = &session->external_links;

	if (link->origin == ORIGIN_FORM)
		TRY(probe_session_unexplored(session, url, err, "the form goes to another server"));
	if (strlist_has(foreign, url))
		return 0;
	if (foreign->count == MAX_EXTERNAL_LINKS)
		return probe_session_note(session, err,
					  "only the first %d links to other hosts are listed",
					  MAX_EXTERNAL_LINKS);
	return strlist_add(foreign, url) < 0 ? error_no_memory(err) : 0;
}

static int follow_link(struct scan *scan, size_t from, const struct links *links,
		       const struct link *found, struct vitro_error *err)
{
	AUTO_FREE char *external = NULL;
	AUTO_FREE char *path =
		follow_resolve(scan, scan->requests[from].link.url, links, found, &external);
	struct link link = *found;
	size_t earlier;

	if (!path)
		return external ? add_external_link(scan->session, found, external, err) : 0;
	link.url = path;
	earlier = queue_find(scan, link.method, path);
	TRY(queue_add(scan, &link, from, !link.body && !is_get(link.method), err));
	/* Where a change leads to may look different now. */
	if (link.origin == ORIGIN_REDIRECT && scan->state == from && earlier != NONE &&
	    !scan->requests[earlier].changes_state)
		return queue_repeat(scan, earlier, from, err);
	return 0;
}

static int add_header_links(const char *path, const struct response *response, struct links *links)
{
	struct slice list = response_header(response, "Allow");

	if (response->location)
		TRY(links_add_url(links, ORIGIN_REDIRECT, "GET", slice_of(response->location)));
	while (list.size > 0) {
		const char *method = http_method(slice_trim(slice_split(&list, ',')));

		if (method)
			TRY(links_add_url(links, ORIGIN_ALLOW, method,
					  slice_before(slice_of(path), "?")));
	}
	for (list = response_header(response, "Link"); slice_skip_past(&list, "<");)
		TRY(links_add_url(links, ORIGIN_LINK, "GET", slice_split(&list, '>')));
	return 0;
}

/* Without a framework's table, only the server can tell which methods a path has. */
static int ask_for_methods(struct scan *scan, const struct request *request,
			   struct vitro_error *err)
{
	const struct answer *answer = &request->answer;
	AUTO_FREE char *path = NULL;

	if (answer->templates || !is_get(request->link.method) || request->changes_state ||
	    answer->status == 0 || answer->status >= 300 || answer->is_asset)
		return 0;
	if (!(path = strndup(request->link.url, strcspn(request->link.url, "?"))))
		return error_no_memory(err);
	return queue_add_path(scan, ORIGIN_CHECK, "OPTIONS", path, err);
}

int follow_response(struct scan *scan, size_t index, const struct response *response,
		    struct vitro_error *err)
{
	const struct request *request = &scan->requests[index];
	const bool is_check = request->origins == ORIGIN_BIT(ORIGIN_CHECK);
	AUTO_LINKS struct links links = { 0 };

	if (is_check && is_get(request->link.method))
		return strcmp(request->link.url, ROUTE_TABLE_PATH) == 0
			       ? declare_table(scan, response, err)
			       : 0;
	if (add_header_links(request->link.url, response, &links) < 0)
		return error_no_memory(err);
	/* A debugger's page for an error links to its own console, and quotes the source. */
	if (!is_check && response->status < 500)
		TRY(follow_parse(scan, &request->link, response, &links, err));
	if (!scan->csrf_page && !request->changes_state && exchange_has_csrf_token(scan))
		TRY(set_text(&scan->csrf_page, request->link.url, err));
	if (request->answer.templates)
		TRY(queue_add_path(scan, ORIGIN_CHECK, "GET", ROUTE_TABLE_PATH, err));
	for (size_t i = 0; i < links.count; i++)
		TRY(follow_link(scan, index, &links, &links.items[i], err));
	return response->end == RESPONSE_WHOLE ? ask_for_methods(scan, &scan->requests[index], err)
					       : 0;
}
