/* Implements `vitro agent`: runs a coding agent on a project, and offers its changes. */
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "frontend/cli/args/configure.h"
#include "frontend/cli/job.h"
#include "frontend/cli/output/changes.h"
#include "frontend/cli/output/explain.h"
#include "frontend/cli/output/message.h"
#include "frontend/cli/output/progress.h"
#include "frontend/cli/output/report.h"
#include "frontend/cli/output/text.h"
#include "frontend/cli/question.h"
#include "frontend/cli/signals.h"
#include "frontend/cli/terminal.h"

enum { AGENT_NAME = FLAG_OWN, AGENT_APPLY };
enum { MAX_NAMES_PRINTED = 20 };
enum decision { APPLY, VIEW, KEEP, DISCARD, ASK };

struct session {
	const struct invocation *call;
	enum decision decision;
	bool is_resumed;
	int signal; /* the last one that asked vitro to end, or 0 */
	struct vitro_agent *agent;
	struct vitro_sandbox *sandbox;
	struct vitro_result *result;
	struct vitro_changes *changes;
	json_t *report;
};

static void session_release(struct session *session)
{
	json_decref(session->report);
	vitro_changes_free(session->changes);
	vitro_result_free(session->result);
	vitro_sandbox_free(session->sandbox);
	vitro_agent_free(session->agent);
}

static int read_decision(struct session *session, struct vitro_error *err)
{
	const char *when = invocation_value(session->call, AGENT_APPLY);
	const bool can_ask = isatty(STDIN_FILENO) && isatty(STDERR_FILENO) &&
			     !invocation_has(session->call, FLAG_JSON);

	if (!when)
		when = can_ask ? "ask" : "never";
	if (strcmp(when, "always") == 0 || strcmp(when, "never") == 0)
		session->decision = when[0] == 'a' ? APPLY : KEEP;
	else if (strcmp(when, "ask") != 0)
		return with_hint(
			error_set(err, VITRO_E_USAGE, "--apply: '%s' is not a choice", when), err,
			"use ask, always or never");
	else if (!can_ask)
		return with_hint(error_set(err, VITRO_E_USAGE,
					   "--apply ask needs a terminal, and excludes --json"),
				 err, "use always or never");
	return 0;
}

static int connect_streams(const struct invocation *call, bool is_interactive,
			   struct vitro_command *command, struct vitro_error *err)
{
	TRY(is_interactive || !isatty(STDIN_FILENO)
		    ? vitro_command_set_stream(command, VITRO_STDIN, STDIN_FILENO, err)
		    : vitro_command_set_input(command, "", 0, err));
	if (is_interactive) {
		const struct terminal_size size = terminal_measure();

		vitro_command_set_terminal(command, size.rows, size.columns);
		TRY(vitro_command_set_env(command, "TERM", NULL, err));
		TRY(vitro_command_set_env(command, "COLORTERM", NULL, err));
	}
	return configure_output(call, command, err);
}

static int start(struct session *session, struct vitro_command *command, struct vitro_error *err)
{
	const struct invocation *call = session->call;
	AUTO_SPEC struct vitro_spec *spec = NULL;
	struct progress progress = { 0 };
	int status;

	TRY(vitro_agent_new(call->operands[0], &session->agent, err));
	TRY(configure_spec(call, &spec, err));
	TRY(CONFIGURE_EACH(call, AGENT_NAME, vitro_spec_set_name, spec, err));
	vitro_spec_set_progress(spec, progress_show, &progress);
	TRY(status = vitro_agent_start(session->agent, spec, call->operands + 1, command,
				       &session->sandbox, err));
	session->is_resumed = status == 1;
	print_message("%s in the sandbox %s", session->is_resumed ? "resuming" : "working",
		      vitro_sandbox_name(session->sandbox));
	return 0;
}

static int run(struct session *session, bool is_interactive, struct vitro_command *command,
	       struct vitro_error *err)
{
	AUTO_CANCEL struct vitro_cancel *cancel = vitro_cancel_new();
	struct vitro_process *process = NULL;
	struct signals *signals;
	int status;

	if (!cancel)
		return error_from_path(err, "cannot make a cancel token");
	TRY(signals_start(is_interactive ? TERMINAL_RAW : TERMINAL_NONE, cancel, &signals, err));
	vitro_command_set_cancel(command, cancel);
	status = vitro_sandbox_spawn(session->sandbox, command, &process, err);
	if (status == 0) {
		signals_attach(signals, process);
		status = vitro_process_wait(process, &session->result, err);
	}
	session->signal = signals_last_request(signals);
	signals_stop(signals);
	vitro_process_free(process);
	vitro_command_set_cancel(command, NULL);
	/* A terminal closes with more than one SIGHUP, and the sandbox has yet to be stopped. */
	signal(SIGHUP, session->signal == SIGHUP ? SIG_IGN : SIG_DFL);
	if (!invocation_has(session->call, FLAG_JSON))
		question_reset_terminal();
	return status;
}

static void print_list(const char *title, const json_t *names, const char *hint)
{
	if (json_array_size(names) == 0)
		return;
	fprintf(stderr, "vitro: %s:", title);
	FOR_EACH (name, names)
		if (name_at < MAX_NAMES_PRINTED)
			text_write_between(stderr, " ", json_string_value(name), "");
	if (json_array_size(names) > MAX_NAMES_PRINTED)
		fprintf(stderr, " and %zu more", json_array_size(names) - MAX_NAMES_PRINTED);
	fputc('\n', stderr);
	print_hint("%s", hint);
}

static int summarise(struct session *session, struct vitro_error *err)
{
	AUTO_FREE char *json = NULL;
	const char *program;

	TRY(vitro_agent_finish(session->sandbox, session->result, &session->changes, &json, err));
	if (!(session->report = report_parse(json, err)))
		return VITRO_E_IO;
	if (invocation_has(session->call, FLAG_JSON))
		return 0;
	program = json_string_value(json_array_get(member(session->report, "result.argv"), 0));
	explain_result(&(struct job){ session->call, WORDS(program), .sandbox = session->sandbox },
		       session->result);
	print_list("refused hosts", member(session->report, "refused_hosts"),
		   "--allow-host HOST allows one, also when you resume");
	print_list("new, but ignored by Git", member(session->report, "ignored"),
		   "these go with the sandbox, unless you keep it and name them to `vitro apply`");
	return changes_show_stat(session->changes, stderr, err);
}

static enum decision ask(const struct session *session, struct vitro_error *err)
{
	for (;;) {
		const int answer = question_ask("[a]pply, [v]iew the patch, [k]eep or [d]iscard? ",
						WORDS("apply", "view", "keep", "discard"));

		if (answer != VIEW)
			return answer < 0 ? KEEP : (enum decision)answer;
		if (changes_show_patch(session->changes, err) < 0)
			print_error(err);
	}
}

/* Returns the exit status of `vitro apply`. */
static int apply(struct session *session, struct vitro_error *err)
{
	AUTO_FREE char *json = NULL;

	TRY(vitro_changes_apply(session->changes, false, &json, err));
	if (json_object_set_new(session->report, "apply", report_parse(json, err)) < 0)
		return error_no_memory(err);
	return changes_explain_apply(json, vitro_sandbox_name(session->sandbox), false, stderr,
				     err);
}

/* A launcher such as npm's passes on the signal that ended the agent as a status. */
static bool was_cut_short(const struct session *session)
{
	const enum vitro_outcome outcome = vitro_result_outcome(session->result);

	if (outcome == VITRO_NOT_FOUND || outcome == VITRO_NOT_EXECUTABLE)
		return false;
	return session->signal || outcome != VITRO_EXITED ||
	       vitro_result_exit_code(session->result) > 128;
}

/* Only the user makes snapshots, so only the answer "discard" may remove them. */
static bool keeps_snapshots(const struct session *session)
{
	AUTO_FREE char *json = NULL;
	AUTO_JSON json_t *snapshots = NULL;

	if (vitro_sandbox_list_snapshots(session->sandbox, &json, NULL) == 0)
		snapshots = report_parse(json, NULL);
	if (json_array_size(snapshots) > 0)
		print_message("the sandbox has snapshots");
	return json_array_size(snapshots) > 0;
}

/* Returns whether the sandbox is still needed, and sets `status` if something was not applied. */
static int decide(struct session *session, int *status, struct vitro_error *err)
{
	const bool is_named = invocation_has(session->call, AGENT_NAME);
	bool has_work = vitro_changes_count(session->changes) > 0;

	/* Commits count as work too. */
	if (!has_work)
		TRY(vitro_sandbox_has_unapplied(session->sandbox, &has_work, err));
	if (!has_work) {
		print_message("the project is unchanged");
		return session->is_resumed || was_cut_short(session) ||
		       json_array_size(member(session->report, "ignored")) > 0 ||
		       (is_named && vitro_result_outcome(session->result) == VITRO_EXITED) ||
		       keeps_snapshots(session);
	}
	if (vitro_changes_count(session->changes) == 0)
		print_message("no file has changed, but there are new commits or snapshots");
	if (session->decision == APPLY && was_cut_short(session)) {
		print_message("nothing was applied, because the agent was cut short");
		*status = STATUS_NOT_APPLIED;
		return true;
	}
	if (session->decision == ASK)
		session->decision = session->signal ? KEEP : ask(session, err);
	if (session->decision != APPLY)
		return session->decision == KEEP;
	TRY(*status = apply(session, err));
	if (*status != 0 || is_named || keeps_snapshots(session))
		return true;
	/* A process may have written more before the sandbox stopped. */
	TRY(vitro_sandbox_has_unapplied(session->sandbox, &has_work, err));
	if (has_work)
		print_message("the sandbox has more work than was shown");
	return has_work;
}

static void print_kept(const struct session *session)
{
	const char *name = vitro_sandbox_name(session->sandbox);

	print_message("kept the sandbox %s", name);
	print_hint("resume with `vitro agent --name %s %s`, or use `vitro diff --patch`, "
		   "`vitro apply` or `vitro rm` on it",
		   name, session->call->operands[0]);
}

static int conclude(struct session *session, struct vitro_error *err)
{
	int status = 0, is_kept;

	TRY(summarise(session, err));
	TRY(is_kept = decide(session, &status, err));
	if (is_kept)
		print_kept(session);
	else
		TRY(vitro_sandbox_remove(session->sandbox, err));
	if (invocation_has(session->call, FLAG_JSON)) {
		char *json;

		TRY(json_report(
			json_with(json_incref(session->report), "kept", json_boolean(is_kept)),
			&json, err));
		TRY(report_print(session->call, json, NULL, err));
	}
	if (session->signal && vitro_result_outcome(session->result) == VITRO_CANCELLED)
		return 128 + session->signal;
	return vitro_result_status(session->result) ? vitro_result_status(session->result) : status;
}

static int cmd_agent(const struct invocation *call, struct vitro_error *err)
{
	AUTO(session_release) struct session session = { .call = call, .decision = ASK };
	AUTO_COMMAND struct vitro_command *command = NULL;
	const bool is_interactive =
		isatty(STDIN_FILENO) && isatty(STDOUT_FILENO) && !invocation_has(call, FLAG_JSON);
	int status;

	TRY(read_decision(&session, err));
	TRY(configure_command(call, WORDS(NULL), &command, err));
	TRY(connect_streams(call, is_interactive, command, err));
	TRY(start(&session, command, err));
	status = run(&session, is_interactive, command, err);
	if (status == 0)
		status = conclude(&session, err);
	else
		vitro_sandbox_stop(session.sandbox, 0, NULL);
	if (status >= 0)
		return status;
	status = report_error(call, err);
	print_kept(&session);
	return status;
}

const struct command agent_command = {
	.name = "agent",
	.operands = "PROFILE [-- ARG...]",
	.summary = "Run a coding agent unattended on this project, and review its changes",
	.examples = "vitro agent claude\n"
		    "vitro agent --name fix --tool cargo --allow-host @npm codex\n"
		    "vitro agent --apply always claude -- 'Make the tests pass' </dev/null\n"
		    "vitro agent shell\n"
		    "vitro agent ./profile.json",
	.handler = cmd_agent,
	.groups = GROUP_SANDBOX | GROUP_ENVIRONMENT | GROUP_LIMITS,
	.own_flags =
		(const struct flag[]){
			{ "name", 0, "NAME", 0,
			  "Name the sandbox, or resume in the one of this name" },
			{ "apply", 0, "WHEN", 0,
			  "Apply the changes: ask (the default at a terminal), always or never" },
			{ 0 },
		},
	.defaults = { .timeout = "0", .are_in_profile = true },
	.min_operands = 1,
	.max_operands = ANY_NUMBER,
};
