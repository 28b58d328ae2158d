/* The run_command tool. */
#include "base/error.h"
#include "base/handles.h"
#include "base/strlist.h"
#include "frontend/mcp/tools/result_text.h"
#include "frontend/mcp/tools/sandbox_table.h"
#include "frontend/mcp/tools/tools.h"
#include "json/members.h"

/* A year. It keeps the conversion in range when the operator has set no timeout. */
#define LONGEST_TIMEOUT_MS (UINT64_C(365) * 24 * 60 * 60 * 1000)

static uint64_t choose_timeout(const struct tool_call *call)
{
	const double asked = 1000 * json_number_value(member(call->arguments, "timeout_seconds"));
	const uint64_t max_ms = call->config->timeout_ms;

	if (asked <= 0 || asked >= (double)(max_ms ? max_ms : LONGEST_TIMEOUT_MS))
		return max_ms;
	/* Rounded down to 0, it would be no timeout at all. */
	return asked < 1 ? 1 : (uint64_t)asked;
}

int call_make_command(const struct tool_call *call, struct vitro_command **command,
		      struct vitro_error *err)
{
	const json_t *input = member(call->arguments, "stdin");

	*command = vitro_command_copy(call->config->command);
	if (!*command)
		return error_no_memory(err);
	vitro_command_set_cancel(*command, call->cancel);
	if (string_at(call->arguments, "command"))
		TRY(vitro_command_set_argv(
			*command, WORDS("/bin/sh", "-c", call_text(call, "command")), err));
	TRY(vitro_command_set_timeout(*command, choose_timeout(call), err));
	if (!json_is_string(input))
		return 0;
	return vitro_command_set_input(*command, json_string_value(input),
				       json_string_length(input), err);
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
	AUTO_COMMAND struct vitro_command *command = NULL;
	AUTO_RESULT struct vitro_result *result = NULL;

	TRY(call_make_command(call, &command, err));
	TRY(sandbox ? vitro_sandbox_exec(sandbox, command, &result, err)
		    : vitro_pool_run(call->config->pool, command, &result, err));
	reply_with_result(call, result);
	return 0;
}

int tool_run_command(struct tool_call *call, struct vitro_error *err)
{
	return call_text(call, "sandbox") ? sandbox_table_with(call, run_in, err)
					  : run_in(call, NULL, err);
}
