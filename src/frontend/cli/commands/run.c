/* Implements `vitro run` and `vitro exec`, which differ only in where the sandbox comes from. */
#include <unistd.h>

#include "base/error.h"
#include "frontend/cli/args/configure.h"
#include "frontend/cli/args/values.h"
#include "frontend/cli/job.h"
#include "frontend/cli/lookup.h"
#include "frontend/cli/output/explain.h"
#include "frontend/cli/output/message.h"
#include "frontend/cli/output/output_file.h"
#include "frontend/cli/output/progress.h"
#include "frontend/cli/output/report.h"
#include "frontend/cli/run_changes.h"
#include "frontend/cli/signals.h"
#include "frontend/cli/terminal.h"

struct run_outcome {
	struct vitro_result *result;
	int cancel_signal; /* the signal to vitro that cancelled the program, or 0 */
	struct run_changes changes;
};

static bool stdin_is_forced(const struct invocation *call)
{
	return invocation_has(call, FLAG_INTERACTIVE) || invocation_has(call, FLAG_STDIO);
}

static int connect_input(const struct invocation *call, struct vitro_command *command,
			 struct vitro_error *err)
{
	bool declined = invocation_has(call, FLAG_NO_STDIN);

	if (declined && stdin_is_forced(call))
		return with_hint(error_set(err, VITRO_E_USAGE,
					   "-n forbids stdin, but %s forwards it",
					   invocation_has(call, FLAG_STDIO) ? "--stdio" : "-i"),
				 err, "leave one of them out");
	if (declined || (!stdin_is_forced(call) && isatty(STDIN_FILENO)))
		return vitro_command_set_input(command, "", 0, err);
	return vitro_command_set_stream(command, VITRO_STDIN, STDIN_FILENO, err);
}

static enum terminal_use connect_terminal(const struct invocation *call,
					  struct vitro_command *command)
{
	if (!invocation_has(call, FLAG_TTY))
		return TERMINAL_NONE;

	struct terminal_size size = terminal_measure();

	vitro_command_set_terminal(command, size.rows, size.columns);
	/* If stdin is not forwarded, raw mode would only disable Ctrl-C. */
	return stdin_is_forced(call) && isatty(STDIN_FILENO) ? TERMINAL_RAW : TERMINAL_SIZED;
}

static void announce_picked_ports(const struct invocation *call,
				  const struct vitro_process *process)
{
	const char *text;

	for (int at = 0; (text = invocation_next(call, setting_flag("publish"), &at));) {
		uint16_t host_port, sandbox_port;

		if (value_parse_publish(text, &host_port, &sandbox_port, NULL) == 0 && !host_port)
			print_message("port %u is published on 127.0.0.1:%u", sandbox_port,
				      vitro_process_host_port(process, sandbox_port));
	}
}

static int spawn_and_wait(const struct job *job, struct vitro_command *command,
			  const struct vitro_cancel *cancel, struct run_outcome *outcome,
			  struct vitro_error *err)
{
	struct vitro_process *process = NULL;
	struct signals *signals;
	int code;

	TRY(signals_start(connect_terminal(job->call, command), cancel, &signals, err));
	vitro_command_set_cancel(command, cancel);
	if (job->progress)
		job->progress->signals = signals;
	code = job->sandbox ? vitro_sandbox_spawn(job->sandbox, command, &process, err)
			    : vitro_spawn(job->spec, command, &process, err);
	if (code == 0) {
		/* These come first: the terminal may be raw once the process is attached. */
		announce_picked_ports(job->call, process);
		explain_bare_shell(job);
		signals_attach(signals, process);
		code = run_changes_wait(&outcome->changes, process, &outcome->result, err);
	}
	outcome->cancel_signal = signals_stop(signals);
	vitro_process_free_nowait(process);
	return code;
}

/* Returns whether the result was written to every requested destination. */
static bool write_result(const struct invocation *call, const struct vitro_result *result,
			 struct vitro_error *err)
{
	bool print = invocation_has(call, FLAG_JSON);

	if (!print && !call->result_file)
		return true;

	AUTO_FREE char *json = vitro_result_to_json(result);
	int code = json ? 0 : error_no_memory(err);

	if (json && call->result_file)
		code = output_file_commit_line(call->result_file, json, err);
	if (json && print)
		report_print_json(json);
	if (code < 0)
		print_error(err);
	return code == 0;
}

static int report_outcome(const struct job *job, const struct run_outcome *outcome,
			  struct vitro_error *err)
{
	const struct vitro_result *result = outcome->result;
	const struct vitro_error *copy_error = vitro_result_copy_error(result);
	int status = vitro_result_status(result);
	/* This comes first, because writing to a stderr with no reader would kill vitro. */
	bool written = write_result(job->call, result, err);

	if (vitro_result_outcome(result) == VITRO_CANCELLED && outcome->cancel_signal)
		status = 128 + outcome->cancel_signal;
	explain_result(job, result);
	if (copy_error) {
		print_error(copy_error);
		if (status == 0)
			status = STATUS_FAILED;
	}
	return written ? status : STATUS_FAILED;
}

static int run_job(const struct job *job, struct vitro_command *command, struct vitro_error *err)
{
	AUTO_CANCEL struct vitro_cancel *cancel = vitro_cancel_new();
	struct run_outcome outcome = { 0 };
	int status;

	if (!cancel)
		return error_from_path(err, "cannot make a cancel token");
	TRY(connect_input(job->call, command, err));
	TRY(configure_output(job->call, command, err));
	TRY(run_changes_begin(job->call, &outcome.changes, err));
	status = spawn_and_wait(job, command, cancel, &outcome, err);
	if (status == 0) {
		/* This comes first, because a stdout with no reader would kill vitro. */
		const int kept = run_changes_finish(&outcome.changes, outcome.result, err);

		status = report_outcome(job, &outcome, err);
		status = status ? status : kept;
	} else if (outcome.cancel_signal && job->progress && job->progress->was_stopped) {
		/* A signal stopped the pull, so there is no program and no result. */
		report_error(job->call, err);
		status = 128 + outcome.cancel_signal;
	}
	run_changes_release(&outcome.changes);
	vitro_result_free(outcome.result);
	vitro_command_set_cancel(command, NULL);
	return status;
}

int cmd_run(const struct invocation *call, struct vitro_error *err)
{
	AUTO_SPEC struct vitro_spec *spec = NULL;
	AUTO_COMMAND struct vitro_command *command = NULL;
	struct progress progress = { 0 };
	struct job job = { .call = call, .argv = call->operands, .progress = &progress };

	TRY(configure_spec(call, &spec, err));
	TRY(configure_command(call, job.argv, &command, err));
	vitro_spec_set_progress(spec, progress_show, &progress);
	job.spec = spec;
	return run_job(&job, command, err);
}

int cmd_exec(const struct invocation *call, struct vitro_error *err)
{
	AUTO_COMMAND struct vitro_command *command = NULL;
	AUTO_SANDBOX struct vitro_sandbox *sandbox = NULL;
	struct job job = { .call = call, .argv = call->operands + 1 };

	TRY(configure_command(call, job.argv, &command, err));
	TRY(lookup_or_attach(call, call->operands[0], &sandbox, err));
	if (invocation_has(call, FLAG_DETACH))
		return exec_detached(call, sandbox, command, err);
	job.sandbox = sandbox;
	return run_job(&job, command, err);
}
