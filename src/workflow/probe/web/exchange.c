/* Sends one request with the cookies and tokens that a browser would add, and records it. */
#include <stdio.h>

#include "base/fnv.h"
#include "base/secrets/mask.h"
#include "sandbox/accessors/command.h"
#include "workflow/probe/web/scan.h"
#include "json/members.h"

/* After this many consecutive timeouts, the server counts as stuck. */
#define MAX_TIMEOUTS 2

/*
 * Returns 1 if the response is partial. It is masked before it is truncated, or half a secret could
 * remain.
 */
static int format_response(const struct probe_session *session, const struct response *response,
			   struct buffer *text)
{
	AUTO(mask_release) struct mask mask = { .secrets = &session->secrets };
	size_t head;
	bool is_cut;

	TRY(mask_feed(&mask, buffer_text(&response->head), response->head.size, true, text));
	head = text->size;
	TRY(mask_feed(&mask, buffer_text(&response->body), response->body.size,
		      response->end == RESPONSE_WHOLE, text));
	is_cut = text->size - head > command_max_output(session->model);
	if (is_cut) {
		buffer_resize(text, head + command_max_output(session->model));
		TRY(buffer_printf(text, "\n[vitro: partial output: the start of %zu bytes]\n",
				  response->body.size));
	}
	if (response->end != RESPONSE_WHOLE)
		TRY(buffer_printf(text, "\n[vitro: partial output: %s]\n", response->failure));
	return is_cut || response->end != RESPONSE_WHOLE;
}

static json_t *describe_endpoint(const struct probe_session *session, const struct link *link,
				 const struct response *response)
{
	json_t *row = json_pack("{ss so so}", "method", link->method, "path",
				probe_session_masked_text(session, link->url), "status",
				json_integer_or_null(response->status ? response->status : -1));

	if (response->type)
		row = json_with(row, "content_type",
				probe_session_masked_text(session, response->type));
	if (response->location)
		row = json_with(row, "location",
				probe_session_masked_text(session, response->location));
	if (response->end != RESPONSE_WHOLE)
		row = json_with(row, "error", json_text(response->failure));
	return row;
}

static bool is_listed(const struct probe_session *session, const json_t *endpoint)
{
	FOR_EACH (known, session->endpoints)
		if (json_equal(member(known, "path"), member(endpoint, "path")))
			return true;
	return false;
}

static json_t *describe_body(const struct probe_session *session, const char *body)
{
	AUTO_FREE char *masked = mask_text(&session->secrets, body);

	return masked ? json_bytes(masked, strnlen(masked, LINKS_MAX_LENGTH)) : NULL;
}

static int record_response(struct scan *scan, const struct link *link,
			   const struct response *response, struct vitro_error *err)
{
	struct probe_session *session = scan->session;
	AUTO_FREE char *masked = mask_text(&session->secrets, scan->last_request);
	AUTO_JSON json_t *endpoint = describe_endpoint(session, link, response);
	AUTO_JSON json_t *details = json_copy(endpoint);
	AUTO_BUFFER struct buffer text = { 0 };
	const int is_partial = format_response(session, response, &text);
	const bool is_new = link->origin != ORIGIN_CHECK && !is_listed(session, endpoint);
	struct file_name file = { "web/root-response.txt" };
	char status[24] = "---";

	if (!masked || is_partial < 0)
		return error_no_memory(err);
	if (!is_new || strcmp(link->url, "/") != 0)
		file = directory_name("web", probe_session_next_number(session), masked);
	if (response->status)
		snprintf(status, sizeof(status), "%ld", response->status);
	if ((is_new && json_array_append(session->endpoints, endpoint) < 0) ||
	    json_object_update_new(
		    details, json_pack("{ss sb}", "file", file.text, "partial", is_partial)) < 0 ||
	    (link->body && json_object_set_new(details, "request_body",
					       describe_body(session, link->body)) < 0) ||
	    buffer_printf(&scan->table, "%s %s (%zu bytes%s%s)\n", status, masked,
			  response->body.size, response->failure[0] ? "; " : "",
			  response->failure) < 0)
		return error_no_memory(err);
	TRY(directory_write(&session->directory, file.text, &text, err));
	return probe_session_record(session, "request", take_pointer(&details), err, "%s: %s%s%s",
				    scan->last_request, response->status ? status : "no answer",
				    response->failure[0] ? "; " : "", response->failure);
}

static bool is_csrf_cookie(const char *cookie)
{
	const struct slice name = cookie_name(cookie);

	return memmem(name.at, name.size, "srf", 3) || memmem(name.at, name.size, "SRF", 3);
}

static const char *find_csrf_token(const struct scan *scan)
{
	for (size_t i = scan->cookies.count; !scan->csrf_token && i-- > 0;)
		if (is_csrf_cookie(scan->cookies.items[i]))
			return cookie_value(scan->cookies.items[i]);
	return scan->csrf_token;
}

bool exchange_has_csrf_token(const struct scan *scan)
{
	return find_csrf_token(scan);
}

uint64_t exchange_identity(const struct scan *scan)
{
	const char *token = scan->access_token ? scan->access_token : "";
	uint64_t digest = digest_add(DIGEST_START, token, strlen(token));

	for (size_t i = 0; i < scan->cookies.count; i++) {
		const char *value = cookie_value(scan->cookies.items[i]);

		if (!is_csrf_cookie(scan->cookies.items[i]))
			digest += digest_add(DIGEST_START, value, strlen(value));
	}
	return digest;
}

/* The value comes from the server, and must not end its line. */
static int add_header(struct strlist *headers, const char *start, const char *value)
{
	if (!value || !value[0] || strpbrk(value, "\r\n"))
		return 0;
	return strlist_take(headers, format_text("%s%s", start, value));
}

static int make_headers(const struct scan *scan, const struct link *link, struct strlist *headers)
{
	/* Each framework has its own name for this. A form carries its token in a field. */
	static const char *const csrf_headers[] = { "X-CSRFToken: ", "X-CSRF-Token: ",
						    "X-XSRF-Token: " };

	TRY(add_header(headers, "Authorization: Bearer ", scan->access_token));
	TRY(add_header(headers, "Content-Type: ", link->type));
	for (size_t i = 0; i < ARRAY_SIZE(csrf_headers) && !is_get(link->method) && !link->fields;
	     i++)
		TRY(add_header(headers, csrf_headers[i], find_csrf_token(scan)));
	return 0;
}

static int send_once(struct scan *scan, const struct link *link, struct response *response,
		     struct vitro_error *err)
{
	const struct loop_hooks hooks = { server_watch, server_step, &scan->server };
	AUTO_STRLIST struct strlist headers = { 0 };
	const struct http_request request = {
		.control_fd = sandbox_control_fd(scan->server.sandbox),
		.port = scan->server.port,
		.timeout_ms = probe_session_timeout_ms(scan->session),
		.method = link->method,
		.path = link->url,
		.headers = &headers,
		.body = link->body,
		.cookies = &scan->cookies,
	};

	if (make_headers(scan, link, &headers) < 0)
		return error_no_memory(err);
	return http_client_send(scan->client, &request, &hooks, response, err);
}

int exchange(struct scan *scan, const struct link *link, struct response *response,
	     struct vitro_error *err)
{
	struct probe_session *session = scan->session;
	AUTO_FREE char *title = format_text("%s %s", link->method, link->url);
	int may;

	if (!title)
		return error_no_memory(err);
	TRY(may = probe_session_may_continue(session, err));
	if (!may || !scan->server.port || !probe_session_progress(session, "exploring", title))
		return 0;
	if (scan->timeouts == MAX_TIMEOUTS)
		return server_run_recover(scan, true, err);
	TRY(send_once(scan, link, response, err));
	/* A server that the last request has brought down may still accept this one. */
	if (response->end == RESPONSE_BROKEN && scan->was_broken &&
	    !server_accepts(&scan->server)) {
		TRY(probe_session_note(session, err, "%s was first sent as the server went down",
				       title));
		response->end = RESPONSE_REFUSED;
	}
	if (response->end == RESPONSE_REFUSED)
		return server_run_recover(scan, false, err);
	session->calls++;
	free(scan->last_request);
	scan->last_request = take_pointer(&title);
	scan->was_broken = response->end == RESPONSE_BROKEN;
	scan->timeouts =
		response->end == RESPONSE_TIMEOUT && !response->status ? scan->timeouts + 1 : 0;
	TRY(record_response(scan, link, response, err));
	return 1;
}
