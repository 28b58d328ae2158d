/* Starts, replaces and stops the server, and records each of its runs. */
#include <stdio.h>

#include "base/text/quantity.h"
#include "sandbox/accessors/command.h"
#include "workflow/probe/call.h"
#include "workflow/probe/web/route_hooks.h"
#include "workflow/probe/web/scan.h"

/* A server whose port has closed is about to exit. It gets this long to print why. */
#define EXIT_WAIT_MS 5000

static void forget_server(struct scan *scan)
{
	free(take_pointer(&scan->last_request));
	free(take_pointer(&scan->csrf_token));
	free(take_pointer(&scan->access_token));
	strlist_release(&scan->cookies);
	scan->was_broken = false;
	scan->timeouts = 0;
	scan->state = NONE;
}

static json_t *describe_run(struct scan *scan, const struct vitro_result *result,
			    struct vitro_error *err)
{
	AUTO(call_outcome_release) struct call_outcome outcome = { 0 };

	if (!scan->clean_spec)
		return call_details(scan->session, result, "", err);
	if (clean_sandbox_list_changes(&scan->clean, &outcome.failure) == 0)
		call_outcome_set_changes(&outcome, scan->session, &scan->clean.files);
	return call_outcome_details(scan->session, result, &outcome, "", err);
}

/*
 * Stops the server and records its run, as a crash if `problem` is set. Returns 1 if the sandbox
 * must be replaced before another run.
 */
static int stop_server(struct scan *scan, uint64_t grace_ms, const char *problem,
		       struct vitro_error *err)
{
	struct probe_session *session = scan->session;
	struct clean_sandbox *clean = &scan->clean;
	AUTO_RESULT struct vitro_result *result = NULL;
	AUTO_JSON json_t *details = NULL;
	AUTO_BUFFER struct buffer log = { 0 };
	struct vitro_error loss;
	struct file_name file;

	server_stop(&scan->server, grace_ms, &result, &loss);
	forget_server(scan);
	if (!result) {
		TRY(probe_session_crash(session, NULL, err, "%s: %s",
					problem ? problem : "the server was lost", loss.message));
		return 1;
	}
	details = describe_run(scan, result, err);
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
	if (scan->clean_spec && copy_out_wants(session, clean->sandbox, &clean->files))
		TRY(copy_out_changes(session, clean->sandbox, &clean->files, err));
	clean->knows_changes &= vitro_result_outcome(result) != VITRO_OOM;
	return vitro_result_outcome(result) == VITRO_OOM;
}

static int launch(struct scan *scan, struct vitro_error *err)
{
	struct probe_session *session = scan->session;
	const struct vitro_sandbox *sandbox = session->sandbox;
	struct change_set *files = &session->files;
	bool has_hooks;

	if (scan->clean_spec) {
		AUTO_COMMAND struct vitro_command *idle = NULL;

		TRY(probe_session_idle_command(session, &idle, err));
		TRY(clean_sandbox_prepare(&scan->clean, scan->clean_spec, idle, err));
		scan->clean.is_used = true;
		sandbox = scan->clean.sandbox;
		files = &scan->clean.files;
	}
	/* The caller may have made /tmp read-only. The framework then counts as unknown. */
	has_hooks = route_hooks_install(sandbox, files, NULL) == 0;
	return server_start(&scan->server, sandbox, has_hooks ? &scan->hook_variables : NULL, err);
}

int server_run_start(struct scan *scan, bool is_guess, struct vitro_error *err)
{
	struct probe_session *session = scan->session;
	struct server *server = &scan->server;
	struct vitro_error failure;
	char problem[96] = "the server ended before it listened";

	if (launch(scan, &failure) < 0) {
		server_release(server);
		return probe_session_note_incomplete(session, "the server", err,
						     "the server could not be started: %s",
						     failure.message);
	}
	if (server->port)
		return probe_session_record(session, "listen",
					    json_pack("{si}", "port", server->port), err,
					    "the server listens on port %u", server->port);
	if (!server->has_ended)
		snprintf(problem, sizeof(problem), "the server did not listen within %s",
			 describe_duration(probe_session_timeout_ms(session)).text);
	is_guess |= session->is_cancelled;
	TRY(stop_server(scan, 0, is_guess ? NULL : problem, err));
	return is_guess ? 0
			: probe_session_note_incomplete(session, "the server", err, "%s", problem);
}

/* Returns as stop_server() does. */
static int record_crash(struct scan *scan, bool is_stuck, struct vitro_error *err)
{
	AUTO_FREE char *problem = format_text(
		"the server %s%s%s", is_stuck ? "stopped answering" : "went down",
		scan->last_request ? " after " : "", scan->last_request ? scan->last_request : "");

	return problem ? stop_server(scan, is_stuck ? 0 : EXIT_WAIT_MS, problem, err)
		       : error_no_memory(err);
}

int server_run_recover(struct scan *scan, bool is_stuck, struct vitro_error *err)
{
	/* A server that a request has changed was to be replaced anyway, so that is no restart. */
	const bool was_changed = scan->state != NONE;
	int needs_new_sandbox, may = 1;

	if (was_changed)
		queue_abandon_state(scan);
	TRY(needs_new_sandbox = record_crash(scan, is_stuck, err));
	if (!was_changed)
		TRY(may = needs_new_sandbox && !scan->clean_spec
				  ? probe_session_restart(scan->session, err)
				  : probe_session_may_restart(scan->session, err));
	return may ? server_run_start(scan, false, err) : 0;
}

int server_run_end(struct scan *scan, struct vitro_error *err)
{
	if (!scan->server.port)
		return 0;
	if (scan->was_broken)
		server_await_end(&scan->server, EXIT_WAIT_MS);
	TRY(server_accepts(&scan->server) ? stop_server(scan, 0, NULL, err)
					  : record_crash(scan, false, err));
	return 0;
}

int server_run_replace(struct scan *scan, struct vitro_error *err)
{
	TRY(server_run_end(scan, err));
	if (!scan->clean_spec)
		TRY(probe_session_scratch_spec(scan->session, &scan->clean_spec, err));
	return server_run_start(scan, false, err);
}
