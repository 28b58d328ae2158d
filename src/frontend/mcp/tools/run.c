/* The run_command tool. */
#include "base/error.h"
#include "frontend/mcp/tools/result_text.h"
#include "frontend/mcp/tools/sandbox_table.h"
#include "frontend/mcp/tools/tools.h"

/* A year. It keeps the conversion in range when the operator has set no timeout. */
#define LONGEST_TIMEOUT_MS (UINT64_C(365) * 24 * 60 * 60 * 1000)

static uint64_t choose_timeout(const struct tool_call *call)
{
	const double asked =
		1000 * json_number_value(json_object_get(call->arguments, "timeout_seconds"));
	const uint64_t max_ms = call->config->timeout_ms;

	if (asked <= 0 || asked >= (double)(max_ms ? max_ms : LONGEST_TIMEOUT_MS))
		return max_ms;
	/* Rounded down to 0, it would be no timeout at all. */
	return asked < 1 ? 1 : (uint64_t)asked;
}

static int fill_command(const struct tool_call *call, struct vitro_command *command,
			struct vitro_error *err)
{
	const char *const argv[] = { "/bin/sh", "-c", call_text(call, "command"), NULL };
	const json_t *input = json_object_get(call->arguments, "stdin");
	int code = vitro_command_set_argv(command, argv, err);

	vitro_command_set_cancel(command, call->cancel);
	if (code == 0)
		code = vitro_command_set_timeout(command, choose_timeout(call), err);
	if (code == 0 && json_is_string(input))
		code = vitro_command_set_input(command, json_string_value(input),
					       json_string_length(input), err);
	return code;
}

int call_make_command(const struct tool_call *call, struct vitro_command **command,
		      struct vitro_error *err)
{
	*command = vitro_command_copy(call->config->command);
	return *command ? fill_command(call, *command, err) : error_no_memory(err);
}

static void reply_with_result(struct tool_call *call, const struct vitro_result *result)
{
	json_t *report = parse_and_free_report(vitro_result_to_json(result));
	const struct call_timeouts timeouts = { .timeout_ms = choose_timeout(call),
						.longest_ms = call->config->timeout_ms };

	call_answer(call, text_content(result_text(result, report, &timeouts)), report,
		    vitro_result_status(result) != 0);
}

/* If `sandbox` is NULL, the command runs in a fresh one. */
static int run_in(struct tool_call *call, const struct vitro_sandbox *sandbox,
		  struct vitro_error *err)
{
	struct vitro_command *command;
	struct vitro_result *result = NULL;
	int code = call_make_command(call, &command, err);

	if (code == 0)
		code = sandbox ? vitro_sandbox_exec(sandbox, command, &result, err)
			       : vitro_pool_run(call->config->pool, command, &result, err);
	if (code == 0)
		reply_with_result(call, result);
	vitro_result_free(result);
	vitro_command_free(command);
	return code;
}

static int run_command(struct tool_call *call, struct vitro_error *err)
{
	return call_text(call, "sandbox") ? sandbox_table_with(call, run_in, err)
					  : run_in(call, NULL, err);
}

const struct tool run_command_tool = {
	.name = "run_command",
	.description =
		"Run a shell command in a Linux sandbox, and get its output. Without `sandbox`, "
		"it runs in a fresh one that is removed afterwards, so no file or process "
		"carries over. Memory, CPU and time are limited, and there is no network unless "
		"the operator has allowed it. Long output is cut in the middle.",
	.parameters =
		(const struct parameter[]){
			{ "command", PARAMETER_TEXT, true, "The command, run with /bin/sh -c." },
			{ "stdin", PARAMETER_BYTES, false,
			  "Standard input for the command. Default: none." },
			{ "timeout_seconds", PARAMETER_SECONDS, false,
			  "Timeout in seconds. It cannot exceed the server's limit." },
			{ "sandbox", PARAMETER_TEXT, false,
			  "A sandbox from create_sandbox, to keep files and background processes "
			  "between calls. Each command starts in the working directory." },
			{ 0 },
		},
	.fields =
		(const struct field[]){
			{ "outcome", "string" },
			{ "exit_code", NULL },
			{ "signal", NULL },
			{ "message", "string" },
			{ "stdout", "string" },
			{ "stdout_bytes", "integer" },
			{ "stdout_truncated", "boolean" },
			{ "stderr", "string" },
			{ "stderr_bytes", "integer" },
			{ "stderr_truncated", "boolean" },
			{ "usage", "object" },
			{ "limits", "object" },
			{ "network", "object" },
			{ "connections", "array" },
			{ 0 },
		},
	.perform = run_command,
};
