#include "workflow/repro/trial.h"

#include "base/text/set_text.h"
#include "sandbox/accessors/process.h"
#include "workflow/repro/sanitizer_options.h"

void trial_release(struct trial *trial)
{
	vitro_result_free(trial->result);
	vitro_result_free(trial->stopped_server);
	stage_release(&trial->stage);
	buffer_release(&trial->log);
	report_release(&trial->fault.report);
	buffer_release(&trial->exchange.reply.bytes);
	*trial = (struct trial){ 0 };
}

/* Returns how many arguments had the token. */
static int substitute_path(struct strlist *argv, const char *path)
{
	int count = 0;

	for (size_t i = 0; i < argv->count; i++) {
		AUTO_BUFFER struct buffer word = { 0 };
		const char *rest = argv->items[i];

		for (const char *at; (at = strstr(rest, POC_TOKEN)); rest = at + strlen(POC_TOKEN))
			TRY(buffer_printf(&word, "%.*s%s", (int)(at - rest), rest, path));
		if (rest == argv->items[i])
			continue;
		TRY(buffer_printf(&word, "%s", rest));
		free(argv->items[i]);
		argv->items[i] = take_pointer(&word.data);
		count++;
	}
	return count;
}

static int prepare_argv(const struct repro_target *target, const struct stage *stage,
			struct strlist *argv)
{
	int count;

	if (target->program)
		TRY(set_text(&argv->items[0], target->program, NULL));
	if (target->repro->delivery == VITRO_ON_STDIN)
		return substitute_path(argv, "/dev/stdin");
	if (!stage->input)
		return 0;
	TRY(count = substitute_path(argv, stage->input));
	return count > 0 ? 0 : strlist_add(argv, stage->input);
}

/* A sanitizer has already said where the program was, and where the error began. */
static int fetch_fault(struct trial *trial, struct vitro_error *err)
{
	AUTO_PARSED_LOG struct parsed_log parsed = { 0 };

	if (parsed_log_parse(&parsed, buffer_text(&trial->log), trial->log.size) < 0)
		return error_no_memory(err);
	return fault_collect(&trial->fault, trial->process, parsed.count == 0, err);
}

static int fetch_evidence(void *context, struct vitro_error *err)
{
	struct trial *trial = context;
	const int status = stage_read_logs(&trial->stage, trial->process, &trial->log,
					   &trial->log_is_cut, err);

	trial->log_is_lost = status == VITRO_E_NO_SUCH_PATH;
	TRY(trial->log_is_lost ? 0 : status);
	return fetch_fault(trial, err);
}

int trial_begin(const struct repro_target *target, struct slice input, struct trial *trial,
		struct vitro_process **process, struct vitro_error *err)
{
	const struct vitro_repro *repro = target->repro;
	const bool is_file = repro->delivery == VITRO_AS_FILE && !repro->port;
	const struct stage_input file = {
		.bytes = input.at,
		.size = input.size,
		.path = repro->poc_path ? repro->poc_path : DEFAULT_POC_PATH,
		.may_move = !repro->poc_path,
	};
	struct vitro_process *made;
	int status;

	TRY(pool_take(target->pool, target->command, process, err));
	trial->process = made = *process;
	status = stage_prepare(&trial->stage, made, is_file ? &file : NULL, &runtime_stage_extras,
			       err);
	if (status == 0)
		status = sanitizer_options_apply(repro, &trial->stage, process_edit_spawn(made),
						 err);
	if (status == 0)
		status = runtime_options_apply(&trial->stage, target->control,
					       process_edit_spawn(made), err);
	if (status == VITRO_E_REFUSED && err)
		err->fault = FAULT_SHARED;
	TRY(status);
	if (prepare_argv(target, &trial->stage, &process_edit_spawn(made)->argv) < 0)
		return error_no_memory(err);
	if (repro->delivery == VITRO_ON_STDIN)
		TRY(process_set_input(made, input.at, input.size, err));
	process_set_epilogue(made, fetch_evidence, trial);
	return process_start(made, err);
}

int trial_run(const struct repro_target *target, struct slice input, struct trial *trial,
	      struct vitro_error *err)
{
	struct vitro_process *process = NULL;
	int status = trial_begin(target, input, trial, &process, err);

	if (status == 0)
		status = vitro_process_wait(process, &trial->result, err);
	pool_retire(target->pool, process);
	trial->process = NULL;
	return status;
}
