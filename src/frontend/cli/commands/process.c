/* Implements `vitro exec --detach` and the `vitro process` subcommands. */
#include <signal.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "base/error.h"
#include "base/text/number.h"
#include "frontend/cli/args/configure.h"
#include "frontend/cli/lookup.h"
#include "frontend/cli/output/format.h"
#include "frontend/cli/output/message.h"
#include "frontend/cli/output/report.h"
#include "frontend/cli/output/table.h"

enum { FLAG_SIGNAL = FLAG_OWN };
enum { FLAG_CLOSE = FLAG_OWN };
enum { FLAG_WAIT_TIMEOUT = FLAG_OWN };
enum { FLAG_FOLLOW_OUTPUT = FLAG_OWN };
enum { STATUS_TIMED_OUT = 124 };

int exec_detached(const struct invocation *call, const struct vitro_sandbox *sandbox,
		  struct vitro_command *command, struct vitro_error *err)
{
	static const int refused[] = { FLAG_STDIO, FLAG_COPY_OUT, FLAG_RESULT, FLAG_MAX_OUTPUT };
	int pid;

	for (size_t i = 0; i < ARRAY_SIZE(refused); i++)
		if (invocation_has(call, refused[i]))
			return error_set(err, VITRO_E_USAGE, "--detach cannot be used with --%s",
					 flag_of(call->command, refused[i]).name);
	if (!invocation_has(call, FLAG_TIMEOUT))
		TRY(vitro_command_set_timeout(command, 0, err));
	if (invocation_has(call, FLAG_TTY))
		vitro_command_set_terminal(command, 24, 80);
	else if (!invocation_has(call, FLAG_INTERACTIVE))
		TRY(vitro_command_set_input(command, "", 0, err));
	TRY(vitro_sandbox_spawn_detached(sandbox, command, NULL, &pid, NULL, err));
	if (invocation_has(call, FLAG_JSON))
		printf("{\"pid\":%d}\n", pid);
	else
		printf("%d\n", pid);
	return 0;
}

int cmd_process(const struct invocation *call, struct vitro_error *err)
{
	return subcommand_error(call, "ls, logs, write, kill and wait", err);
}

static int render_commands(const json_t *rows, struct vitro_error *err)
{
	struct table table;

	TRY(table_open(&table, "PID\tSTATE\tSTARTED\tCOMMAND", err));
	FOR_EACH (row, rows) {
		const json_t *ended = member(row, "ended");
		char exited[32];

		snprintf(exited, sizeof(exited), "exited %lld", integer_at(ended, "exit_code"));
		table_add(&table, format_member(row, "pid", format_number).text);
		if (!json_is_object(ended))
			table_add(&table, text_at(row, "state"));
		else if (member_equals(ended, "outcome", "exited"))
			table_add(&table, exited);
		else
			table_add(&table, text_at(ended, "outcome"));
		table_add(&table, text_at(row, "started"));
		format_write_argv(table.cells, member(row, "argv"));
		table_end_row(&table);
	}
	return table_print(&table, err);
}

static int list(const struct invocation *call, struct vitro_error *err)
{
	AUTO_SANDBOX struct vitro_sandbox *sandbox = NULL;
	char *json;

	TRY(lookup_sandbox(call, call->operands[0], &sandbox, err));
	TRY(vitro_sandbox_list_detached(sandbox, &json, err));
	return report_print(call, json, render_commands, err);
}

/* Returns the pid. */
static int open_operands(const struct invocation *call, struct vitro_sandbox **sandbox,
			 struct vitro_error *err)
{
	const int64_t pid = parse_digits(slice_of(call->operands[1]), 10, INT_MAX);

	if (pid <= 0)
		return with_hint(
			error_set(err, VITRO_E_USAGE, "'%s' is not a pid", call->operands[1]), err,
			"`vitro process ls %s` lists them", call->operands[0]);
	TRY(lookup_sandbox(call, call->operands[0], sandbox, err));
	return (int)pid;
}

static int print_kept(const struct vitro_sandbox *sandbox, int pid, enum vitro_stream stream,
		      struct vitro_error *err)
{
	FILE *file = stream == VITRO_STDOUT ? stdout : stderr;
	AUTO_FREE char *bytes = NULL;
	uint64_t offset = 0;
	size_t size;

	TRY(vitro_sandbox_read_detached(sandbox, pid, stream, &offset, SIZE_MAX, &bytes, &size,
					err));
	if (offset > 0)
		print_message("the first %llu bytes of its %s are no longer kept",
			      (unsigned long long)offset, file == stdout ? "stdout" : "stderr");
	fwrite(bytes, 1, size, file);
	fflush(file);
	return 0;
}

static int follow(const struct vitro_sandbox *sandbox, int pid, const struct vitro_command *how,
		  struct vitro_result **result, struct vitro_error *err)
{
	struct vitro_process *process;
	int code;

	TRY(vitro_sandbox_follow_detached(sandbox, pid, true, how, &process, err));
	code = vitro_process_wait(process, result, err);
	vitro_process_free(process);
	return code;
}

static int logs(const struct invocation *call, struct vitro_error *err)
{
	AUTO_SANDBOX struct vitro_sandbox *sandbox = NULL;
	AUTO_COMMAND struct vitro_command *how = vitro_command_new();
	struct vitro_result *result;
	int pid;

	if (!how)
		return error_no_memory(err);
	TRY(pid = open_operands(call, &sandbox, err));
	if (!invocation_has(call, FLAG_FOLLOW_OUTPUT)) {
		TRY(print_kept(sandbox, pid, VITRO_STDOUT, err));
		return print_kept(sandbox, pid, VITRO_STDERR, err);
	}
	TRY(vitro_command_set_timeout(how, 0, err));
	TRY(vitro_command_set_max_output(how, 0, err));
	TRY(vitro_command_set_stream(how, VITRO_STDOUT, STDOUT_FILENO, err));
	TRY(vitro_command_set_stream(how, VITRO_STDERR, STDERR_FILENO, err));
	TRY(follow(sandbox, pid, how, &result, err));
	vitro_result_free(result);
	return 0;
}

static int write_input(const struct invocation *call, struct vitro_error *err)
{
	AUTO_SANDBOX struct vitro_sandbox *sandbox = NULL;
	char bytes[1 << 16];
	ssize_t got;
	int pid;

	TRY(pid = open_operands(call, &sandbox, err));
	while ((got = TEMP_FAILURE_RETRY(read(STDIN_FILENO, bytes, sizeof(bytes)))) > 0)
		TRY(vitro_sandbox_write_detached(sandbox, pid, bytes, (size_t)got, false, NULL,
						 err));
	if (got < 0)
		return error_from_errno(err, "cannot read stdin");
	return invocation_has(call, FLAG_CLOSE)
		       ? vitro_sandbox_write_detached(sandbox, pid, "", 0, true, NULL, err)
		       : 0;
}

/* Returns the number. */
static int parse_signal(const char *text, struct vitro_error *err)
{
	const char *name = text + (strncasecmp(text, "SIG", 3) == 0 ? 3 : 0);
	const int64_t given = parse_digits(slice_of(text), 10, NSIG - 1);

	for (int number = 1; number < NSIG; number++)
		if (number == given ||
		    (sigabbrev_np(number) && strcasecmp(name, sigabbrev_np(number)) == 0))
			return number;
	return error_set(err, VITRO_E_USAGE, "there is no signal '%s'", text);
}

static int kill_command(const struct invocation *call, struct vitro_error *err)
{
	const char *name = invocation_value(call, FLAG_SIGNAL);
	AUTO_SANDBOX struct vitro_sandbox *sandbox = NULL;
	int number, pid;

	TRY(number = parse_signal(name ? name : "KILL", err));
	TRY(pid = open_operands(call, &sandbox, err));
	return vitro_sandbox_signal_detached(sandbox, pid, number, err);
}

static int wait_command(const struct invocation *call, struct vitro_error *err)
{
	AUTO_SANDBOX struct vitro_sandbox *sandbox = NULL;
	AUTO_COMMAND struct vitro_command *how = vitro_command_new();
	AUTO_RESULT struct vitro_result *result = NULL;
	AUTO_FREE char *json = NULL;
	uint64_t timeout_ms = 0;
	int code, pid;

	if (!how)
		return error_no_memory(err);
	TRY(configure_duration(call, FLAG_WAIT_TIMEOUT, &timeout_ms, err));
	TRY(vitro_command_set_timeout(how, timeout_ms, err));
	TRY(pid = open_operands(call, &sandbox, err));
	code = follow(sandbox, pid, how, &result, err);
	if (code == VITRO_E_CANCELLED) {
		report_error(call, err);
		return STATUS_TIMED_OUT;
	}
	TRY(code);
	if (invocation_has(call, FLAG_JSON)) {
		if (!(json = vitro_result_to_json(result)))
			return error_no_memory(err);
		report_print_json(json);
	} else if (*vitro_result_message(result)) {
		print_message("%s", vitro_result_message(result));
	}
	return vitro_result_status(result);
}

const struct command process_ls_command = {
	.name = "process ls",
	.operands = "NAME",
	.summary = "List the detached commands of a sandbox",
	.examples = "vitro process ls work",
	.handler = list,
	.min_operands = 1,
	.max_operands = 1,
};

const struct command process_logs_command = {
	.name = "process logs",
	.operands = "NAME PID",
	.summary = "Print the output of a detached command",
	.examples = "vitro process logs work 7\n"
		    "vitro process logs -f work 7",
	.handler = logs,
	.own_flags = (const struct flag[]){ { "follow", 'f', NULL, 0,
					      "Keep printing new output until the command ends" },
					    { 0 } },
	.min_operands = 2,
	.max_operands = 2,
};

const struct command process_write_command = {
	.name = "process write",
	.operands = "NAME PID",
	.summary = "Copy stdin to a command that was detached with -i or -t",
	.examples = "echo 'print(1)' | vitro process write work 7\n"
		    "vitro process write --close work 7 < input.txt",
	.handler = write_input,
	.own_flags =
		(const struct flag[]){
			{ "close", 0, NULL, 0, "Close the command's stdin afterwards" }, { 0 } },
	.min_operands = 2,
	.max_operands = 2,
};

const struct command process_kill_command = {
	.name = "process kill",
	.operands = "NAME PID",
	.summary = "Kill a detached command, or send it another signal",
	.examples = "vitro process kill work 7\n"
		    "vitro process kill --signal HUP work 7",
	.handler = kill_command,
	.own_flags = (const struct flag[]){ { "signal", 's', "SIGNAL", 0,
					      "The signal's name or number (default KILL)" },
					    { 0 } },
	.min_operands = 2,
	.max_operands = 2,
};

const struct command process_wait_command = {
	.name = "process wait",
	.operands = "NAME PID",
	.summary = "Wait for a detached command, and exit with its status",
	.examples = "vitro process wait work 7\n"
		    "vitro process wait --timeout 1m --json work 7",
	.handler = wait_command,
	.own_flags = (const struct flag[]){ { "timeout", 0, "DURATION", 0,
					      "Stop waiting after this long, with status 124" },
					    { 0 } },
	.min_operands = 2,
	.max_operands = 2,
};
