/* Explores a web application: requests common paths, and follows their links on the same server. */
#include <stdio.h>
#include <string.h>

#include "base/secrets/mask.h"
#include "base/text/quantity.h"
#include "data/probe/common_urls.list.h"
#include "sandbox/accessors/command.h"
#include "workflow/probe/call.h"
#include "workflow/probe/explore/http_client.h"
#include "workflow/probe/explore/links.h"
#include "workflow/probe/explore/server.h"

#define MAX_PATHS 300
#define MAX_HOPS 3
#define MAX_EXTERNAL_LINKS 100
/* After this many consecutive timeouts, the server counts as stuck. */
#define MAX_TIMEOUTS 2
/* A server whose port has closed is about to exit. It gets this long to print why. */
#define EXIT_WAIT_MS 5000

static const char *const common_paths[] = { DATA_COMMON_URLS };

struct queued_path {
	char *path;
	unsigned hops;
};

struct scan {
	struct probe_session *session;
	struct server server;
	struct http_client *client;
	struct queued_path *queue;
	size_t count;
	const char *last_path; /* the last path requested from this server process, or NULL */
	bool was_broken;       /* the response to that request was broken */
	unsigned timeouts;
	struct buffer table;
};

/* Takes ownership of `path`. The caller's own paths have no hops and are exempt from the limit. */
static int enqueue_path(struct scan *scan, char *path, unsigned hops, struct vitro_error *err)
{
	AUTO_FREE char *own = path;
	struct queued_path *entry;

	for (size_t i = 0; own && i < scan->count; i++)
		if (strcmp(scan->queue[i].path, own) == 0)
			return 0;
	if (hops > MAX_HOPS)
		return probe_session_note_incomplete(
			scan->session, "further links", err,
			"links more than %d steps away were not followed", MAX_HOPS);
	if (hops > 0 && scan->count >= MAX_PATHS)
		return probe_session_note_incomplete(scan->session, "further paths", err,
						     "only the first %d paths were asked for",
						     MAX_PATHS);
	if (!own || !(entry = ARRAY_ADD(scan->queue, scan->count)))
		return error_no_memory(err);
	*entry = (struct queued_path){ take_pointer(&own), hops };
	return 0;
}

static int add_external_link(struct probe_session *session, const char *link,
			     struct vitro_error *err)
{
	struct strlist *foreign = &session->external_links;

	if (strlist_has(foreign, link))
		return 0;
	if (foreign->count == MAX_EXTERNAL_LINKS)
		return probe_session_note(session, err,
					  "only the first %d links to other hosts are listed",
					  MAX_EXTERNAL_LINKS);
	return strlist_add(foreign, link) < 0 ? error_no_memory(err) : 0;
}

static int follow_links(struct scan *scan, const struct destination *from,
			const struct response *response, unsigned hops, struct vitro_error *err)
{
	const char *body = buffer_text(&response->body);
	AUTO_STRLIST struct strlist links = { 0 };
	const bool is_html = response->type ? strcasestr(response->type, "html") != NULL
					    : body[strspn(body, " \r\n")] == '<';

	if ((response->location && strlist_add(&links, response->location) < 0) ||
	    links_in_openapi(body, response->body.size, &links) < 0 ||
	    (is_html && links_in_html(body, &links) < 0))
		return error_no_memory(err);
	if (links.count >= LINKS_MAX_COUNT)
		TRY(probe_session_note_incomplete(scan->session, "further links", err,
						  "only the first %d links of a page were read",
						  LINKS_MAX_COUNT));
	for (size_t i = 0; i < links.count; i++) {
		AUTO_FREE char *link = NULL;
		const enum link_kind kind =
			http_client_resolve(scan->client, from, links.items[i], &link);

		if (kind == LINK_OWN)
			TRY(enqueue_path(scan, take_pointer(&link), hops + 1, err));
		else if (kind == LINK_EXTERNAL)
			TRY(add_external_link(scan->session, link, err));
	}
	return 0;
}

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

static json_t *describe_endpoint(const struct probe_session *session, const char *path,
				 const struct response *response)
{
	json_t *row =
		json_pack("{so so}", "path", probe_session_masked_text(session, path), "status",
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

static int record_response(struct scan *scan, const char *path, const struct response *response,
			   struct vitro_error *err)
{
	struct probe_session *session = scan->session;
	AUTO_FREE char *masked = mask_text(&session->secrets, path);
	struct file_name file =
		directory_name("web", probe_session_next_number(session), masked ? masked : "");
	AUTO_JSON json_t *endpoint = describe_endpoint(session, path, response);
	AUTO_JSON json_t *details = json_copy(endpoint);
	AUTO_BUFFER struct buffer text = { 0 };
	const int is_partial = format_response(session, response, &text);
	char status[24] = "---";

	if (strcmp(path, "/") == 0)
		file = (struct file_name){ "web/root-response.txt" };
	if (response->status)
		snprintf(status, sizeof(status), "%ld", response->status);
	if (!masked || is_partial < 0 || json_array_append(session->endpoints, endpoint) < 0 ||
	    json_object_update_new(
		    details, json_pack("{ss sb}", "file", file.text, "partial", is_partial)) < 0 ||
	    buffer_printf(&scan->table, "%s GET %s (%zu bytes%s%s)\n", status, masked,
			  response->body.size, response->failure[0] ? "; " : "",
			  response->failure) < 0)
		return error_no_memory(err);
	TRY(directory_write(&session->directory, file.text, &text, err));
	return probe_session_record(session, "request", take_pointer(&details), err,
				    "GET %s: %s%s%s", path, response->status ? status : "no answer",
				    response->failure[0] ? "; " : "", response->failure);
}

/*
 * Stops the server and records its run, as a crash if `problem` is set. Returns 1 if the sandbox
 * must be replaced before another run.
 */
static int stop_server(struct scan *scan, uint64_t grace_ms, const char *problem,
		       struct vitro_error *err)
{
	struct probe_session *session = scan->session;
	AUTO_RESULT struct vitro_result *result = NULL;
	AUTO_JSON json_t *details = NULL;
	AUTO_BUFFER struct buffer log = { 0 };
	struct vitro_error loss;
	struct file_name file;

	server_stop(&scan->server, grace_ms, &result, &loss);
	scan->last_path = NULL;
	scan->was_broken = false;
	if (!result) {
		TRY(probe_session_crash(session, NULL, err, "%s: %s",
					problem ? problem : "the server was lost", loss.message));
		return 1;
	}
	details = call_details(session, result, "", err);
	file = directory_name("web", probe_session_next_number(session), "server log");
	if (call_transcript(result, &log) < 0 ||
	    json_object_set_new(details, "file", json_string(file.text)) < 0)
		return error_no_memory(err);
	TRY(directory_write(&session->directory, file.text, &log, err));
	TRY(probe_session_record(session, "server", take_pointer(&details), err, "the server %s",
				 call_exit_text(result).text));
	if (problem)
		TRY(probe_session_crash(session, &log, err, "%s: it %s", problem,
					call_exit_text(result).text));
	return vitro_result_outcome(result) == VITRO_OOM;
}

/* Returns whether it listens. */
static int start_server(struct scan *scan, bool is_guess, struct vitro_error *err)
{
	struct probe_session *session = scan->session;
	struct server *server = &scan->server;
	struct vitro_error failure;
	char problem[96] = "the server ended before it listened";

	if (server_start(server, &failure) < 0) {
		server_release(server);
		return probe_session_note_incomplete(session, "the application", err,
						     "the server could not be started: %s",
						     failure.message);
	}
	if (server->port) {
		TRY(probe_session_record(session, "listen", json_pack("{si}", "port", server->port),
					 err, "the server listens on port %u", server->port));
		return 1;
	}
	if (!server->has_ended)
		snprintf(problem, sizeof(problem), "the server did not listen within %s",
			 describe_duration(probe_session_timeout_ms(session)).text);
	is_guess |= session->is_cancelled;
	TRY(stop_server(scan, 0, is_guess ? NULL : problem, err));
	return is_guess ? 0
			: probe_session_note_incomplete(session, "the application", err, "%s",
							problem);
}

static int record_server_crash(struct scan *scan, bool is_stuck, struct vitro_error *err)
{
	AUTO_FREE char *problem = format_text(
		"the server %s%s%s", is_stuck ? "stopped answering" : "went down",
		scan->last_path ? " after GET " : "", scan->last_path ? scan->last_path : "");

	scan->timeouts = 0;
	return problem ? stop_server(scan, is_stuck ? 0 : EXIT_WAIT_MS, problem, err)
		       : error_no_memory(err);
}

/* The server may stay down. */
static int restart_server(struct scan *scan, bool is_stuck, struct vitro_error *err)
{
	int needs_new_sandbox, may;

	TRY(needs_new_sandbox = record_server_crash(scan, is_stuck, err));
	TRY(may = needs_new_sandbox ? probe_session_restart(scan->session, err)
				    : probe_session_may_restart(scan->session, err));
	return may ? start_server(scan, false, err) : 0;
}

/* Returns 0 if the path must be requested again. */
static int request_path(struct scan *scan, struct queued_path next, struct vitro_error *err)
{
	const struct loop_hooks hooks = { server_watch, server_step, &scan->server };
	const struct destination to = { sandbox_control_fd(scan->session->sandbox),
					scan->server.port, next.path,
					probe_session_timeout_ms(scan->session) };
	AUTO_RESPONSE struct response response = { 0 };

	TRY(http_client_get(scan->client, &to, &hooks, &response, err));
	/* A server that the last request has brought down may still accept this one. */
	if (response.end == RESPONSE_BROKEN && scan->was_broken && !server_accepts(&scan->server)) {
		TRY(probe_session_note(scan->session, err,
				       "GET %s was first sent as the server went down", next.path));
		response.end = RESPONSE_REFUSED;
	}
	if (response.end == RESPONSE_REFUSED) {
		TRY(restart_server(scan, false, err));
		return 0;
	}
	scan->session->calls++;
	scan->last_path = next.path;
	scan->was_broken = response.end == RESPONSE_BROKEN;
	scan->timeouts =
		response.end == RESPONSE_TIMEOUT && !response.status ? scan->timeouts + 1 : 0;
	TRY(record_response(scan, next.path, &response, err));
	TRY(follow_links(scan, &to, &response, next.hops, err));
	if (scan->timeouts == MAX_TIMEOUTS)
		TRY(restart_server(scan, true, err));
	return 1;
}

static int request_all(struct scan *scan, struct vitro_error *err)
{
	struct probe_session *session = scan->session;
	const struct strlist *own = &session->probe->paths;

	for (size_t i = 0; i < ARRAY_SIZE(common_paths); i++)
		TRY(enqueue_path(scan, strdup(common_paths[i]), 0, err));
	for (size_t i = 0; i < own->count; i++)
		TRY(enqueue_path(scan, http_client_encode(own->items[i]), 0, err));
	for (size_t i = 0; i < scan->count && scan->server.port;) {
		int status;

		TRY(status = probe_session_may_continue(session, err));
		if (!status || !probe_session_progress(session, "exploring", scan->queue[i].path))
			break;
		TRY(status = request_path(scan, scan->queue[i], err));
		i += (size_t)status;
	}
	if (!scan->server.port)
		return 0;
	if (scan->was_broken)
		server_await_end(&scan->server, EXIT_WAIT_MS);
	return server_accepts(&scan->server) ? stop_server(scan, 0, NULL, err)
					     : record_server_crash(scan, false, err);
}

static void scan_release(struct scan *scan)
{
	server_release(&scan->server);
	http_client_free(&scan->client);
	for (size_t i = 0; i < scan->count; i++)
		free(scan->queue[i].path);
	free(scan->queue);
	buffer_release(&scan->table);
}

int explore_web(struct probe_session *session, bool is_guess, uint16_t *port,
		struct vitro_error *err)
{
	AUTO(scan_release)
	struct scan scan = { .session = session, .server = { .session = session } };

	TRY(start_server(&scan, is_guess, err));
	*port = scan.server.port;
	session->runs = *port > 0;
	if (!session->runs && is_guess)
		return 0;
	if (session->runs) {
		TRY(probe_session_set_field(session, "port", json_integer(*port), err));
		TRY(http_client_new(&scan.client, err));
		TRY(request_all(&scan, err));
	} else if (buffer_printf(&scan.table, "[vitro: the server did not listen]\n") < 0) {
		return error_no_memory(err);
	}
	if (json_array_size(session->endpoints) == 0)
		TRY(directory_write(&session->directory, "web/root-response.txt", &scan.table,
				    err));
	return directory_write(&session->directory, "web/endpoint-scan.txt", &scan.table, err);
}
