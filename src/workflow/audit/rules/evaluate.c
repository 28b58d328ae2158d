#include "workflow/audit/rules/evaluate.h"

#include <string.h>

const struct seen_command *command_at(const struct audit_observations *observed, json_int_t index)
{
	return index >= 0 && (size_t)index < observed->seen->command_count
		       ? &observed->seen->commands[index]
		       : NULL;
}

char *command_line(const struct seen_command *command)
{
	AUTO_BUFFER struct buffer line = { 0 };

	if (buffer_printf(&line, "%s", command_program(command)) < 0)
		return NULL;
	for (size_t i = command_invocation(command).rest; i < command->argv.count; i++)
		if (buffer_printf(&line, " %s", command->argv.items[i]) < 0)
			return NULL;
	return take_pointer(&line.data);
}

const char *output_tail(const struct vitro_result *result, enum vitro_stream stream, size_t count)
{
	size_t size;
	const char *text = vitro_result_output(result, stream, &size);
	const char *at = text + size;

	while (at > text && strchr(" \r\n", at[-1]))
		at--;
	while (at > text && at[-1] && (at[-1] != '\n' || --count > 0))
		at--;
	return at;
}

int evaluate_rules(struct findings *findings)
{
	TRY(evaluate_process_rules(findings));
	TRY(evaluate_program_rules(findings));
	TRY(evaluate_fetched_code_rules(findings));
	TRY(evaluate_outcome_rules(findings));
	TRY(evaluate_credential_rules(findings));
	TRY(evaluate_git_rules(findings));
	TRY(evaluate_file_rules(findings));
	TRY(evaluate_policy_rules(findings));
	TRY(evaluate_network_rules(findings));
	TRY(evaluate_environment_rules(findings));
	TRY(evaluate_skill_rules(findings));
	return evaluate_target_rules(findings);
}
