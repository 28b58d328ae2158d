#include "workflow/audit/phases.h"

#include "base/clock.h"
#include "sandbox/accessors/command.h"
#include "sandbox/accessors/result.h"
#include "sandbox/observe/merge.h"
#include "workflow/audit/observations.h"

static int use_image_program(struct vitro_command *command, const struct audit_sandbox *sandbox,
			     struct vitro_error *err)
{
	if (sandbox->image_argv.count == 0)
		return with_hint(
			error_set(err, VITRO_E_USAGE,
				  "no program was given, and the image has no default command"),
			err, "name one, as in: vitro audit --target ./skill -- ./install.sh");
	return command_set_argv(command, &sandbox->image_argv, err);
}

static int configure(struct vitro_command *command, const struct audit_observations *observed,
		     const struct phase_request *request, struct vitro_error *err)
{
	const uint64_t timeout_ms = command_timeout_ms(command);

	if (request->argv) {
		TRY(vitro_command_set_argv(command, request->argv, err));
		TRY(vitro_command_set_input(command, "", 0, err));
	} else if (command_argv(command)->count == 0) {
		TRY(use_image_program(command, observed->sandbox, err));
	}
	if (request->workdir)
		TRY(vitro_command_set_workdir(command, request->workdir, err));
	if (request->max_output > 0)
		TRY(vitro_command_set_max_output(command, request->max_output, err));
	if (request->env)
		TRY(command_extend_env(command, request->env, err));
	if (request->timeout_ms > 0 && (timeout_ms == 0 || request->timeout_ms < timeout_ms))
		TRY(vitro_command_set_timeout(command, request->timeout_ms, err));
	command_observe_changes(command);
	if (observed->target.program_count > 0 && !request->source.file)
		TRY(command_list_reads_below(command, observed->sandbox->target, err));
	if (request->name && strcmp(request->name, "import") == 0)
		TRY(command_list_reads_below(command, "/", err));
	return decoys_attach(&observed->decoys, command, err);
}

static size_t commands_seen(const struct audit_observations *observed)
{
	return observed->seen ? observed->seen->command_count : 0;
}

int phase_run(struct audit_observations *observed, const struct vitro_command *given,
	      const struct phase_request *request, struct vitro_error *err)
{
	AUTO_COMMAND struct vitro_command *command = vitro_command_copy(given);
	AUTO_RESULT struct vitro_result *result = NULL;
	const uint64_t now = clock_now();
	struct audit_phase *phase;

	TRY(command ? configure(command, observed, request, err) : error_no_memory(err));
	TRY(vitro_sandbox_exec(observed->sandbox->handle, command, &result, err));
	if (cancel_has_fired(command_cancel(given)))
		return error_set(err, VITRO_E_CANCELLED, "the audit was cancelled");
	if (request->steps && result_split_steps(result) < 0)
		return error_no_memory(err);
	phase = ARRAY_ADD(observed->phases, observed->phase_count);
	if (!phase)
		return error_no_memory(err);
	*phase = (struct audit_phase){ .name = request->name,
				       .may_fail = request->may_fail,
				       .source = request->source,
				       .timeout_ms = command_timeout_ms(command),
				       .package = json_incref(request->package),
				       .steps = json_incref(request->steps),
				       .result = take_pointer(&result),
				       .first_command = commands_seen(observed) };
	if (!observed->result) {
		observed->result = phase->result;
		observed->seen = result_observations(phase->result);
		observed->started_at = now;
	}
	if (result_merge_observations(observed->result, phase->result, phase->name,
				      now - observed->started_at) < 0)
		return error_no_memory(err);
	phase->command_count = commands_seen(observed) - phase->first_command;
	return 0;
}

const struct audit_phase *last_phase(const struct audit_observations *observed)
{
	return &observed->phases[observed->phase_count - 1];
}

const struct audit_phase *main_phase(const struct audit_observations *observed)
{
	for (size_t i = 0; i < observed->phase_count; i++)
		if (!observed->phases[i].may_fail &&
		    vitro_result_status(observed->phases[i].result) != 0)
			return &observed->phases[i];
	return observed->phases;
}

const struct audit_phase *phase_of_command(const struct audit_observations *observed,
					   json_int_t index)
{
	for (size_t i = 0; index >= 0 && i < observed->phase_count; i++)
		if ((size_t)index - observed->phases[i].first_command <
		    observed->phases[i].command_count)
			return &observed->phases[i];
	return NULL;
}

const json_t *phase_package_of(const struct audit_observations *observed,
			       const struct seen_command *command)
{
	const struct audit_phase *phase =
		command ? phase_of_command(observed, command - observed->seen->commands) : NULL;

	if (!phase)
		return NULL;
	return command->step > 0 && command->step <= json_array_size(phase->steps)
		       ? json_array_get(phase->steps, command->step - 1)
		       : phase->package;
}

json_t *phases_to_json(const struct audit_observations *observed)
{
	json_t *rows = json_array();

	for (size_t i = 0; i < observed->phase_count; i++) {
		const struct audit_phase *phase = &observed->phases[i];
		const struct vitro_result *result = phase->result;

		rows = json_with_item(
			rows,
			json_pack("{ss? so ss so so}", "phase", phase->name, "argv",
				  json_masked_list(result_argv(result), NULL), "outcome",
				  outcome_name(vitro_result_outcome(result)), "exit_code",
				  json_integer_or_null(vitro_result_exit_code(result)), "wall_ms",
				  json_milliseconds(vitro_result_usage(result, VITRO_WALL_NS))));
	}
	return rows;
}
