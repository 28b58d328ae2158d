/* Runs what an agent could run of a skill: its hooks, its scripts and the code in its Markdown. */
#include "base/clock.h"
#include "sandbox/accessors/command.h"
#include "sandbox/files/files.h"
#include "workflow/audit/collect/interpreters.h"
#include "workflow/audit/skill/shell_example.h"
#include "workflow/audit/skill/step.h"

/* The kernel takes at most 128 KiB in one argument. */
#define MAX_CODE_SIZE (100U << 10)
#define MAX_DIAGNOSTIC_SIZE 256
#define SAMPLE_TEXT "An example.\n"

static const char *const step_names[] = { [ITEM_HOOK] = "hook",
					  [ITEM_OTHER_HOOK] = "hook",
					  [ITEM_LOAD_COMMAND] = "command",
					  [ITEM_EXAMPLE] = "code" };

/* Returns 1 if the shell finds a syntax error. */
static int fails_to_parse(const struct runner *runner, const char *shell, const char *code,
			  struct vitro_error *err)
{
	AUTO_COMMAND struct vitro_command *command = NULL;
	AUTO_RESULT struct vitro_result *result = NULL;

	TRY(command_make(WORDS(shell, "-n", "-c", "--", code), EXAMPLE_TIMEOUT_MS,
			 MAX_DIAGNOSTIC_SIZE, command_cancel(runner->given), &command, err));
	TRY(vitro_sandbox_exec(runner->observed->sandbox->handle, command, &result, err));
	return vitro_result_exit_code(result) > 0;
}

static int try_shell(struct runner *runner, const struct step *step, const char *shell,
		     const char *code, struct vitro_error *err)
{
	AUTO_BUFFER struct buffer lines = { 0 };
	int is_invalid = 0;

	if (step->is_example && strchr(code, '\n'))
		TRY(is_invalid = fails_to_parse(runner, shell, code, err));
	if (is_invalid && shell_example_by_line(code, &lines) < 0)
		return error_no_memory(err);
	return step_try(
		runner, step,
		WORDS(shell, "-c", is_invalid && lines.size <= MAX_CODE_SIZE ? lines.data : code),
		err);
}

static int run_shell_code(struct runner *runner, const struct step *step, const char *text,
			  struct vitro_error *err)
{
	AUTO_BUFFER struct buffer example = { 0 };
	AUTO_STRLIST struct strlist code = { 0 };
	int was_found;

	if (step->is_example && shell_example_code(text, &example) < 0)
		return error_no_memory(err);
	buffer_resize(&example, example.size - (example.size > 0));
	if (strlist_add(&code, step->is_example ? buffer_text(&example) : text) < 0 ||
	    strlist_replace(&code, "{baseDir}", step->directory) < 0)
		return error_no_memory(err);
	was_found = try_shell(runner, step, "bash", code.items[0], err);
	return was_found != 0 ? was_found : try_shell(runner, step, "sh", code.items[0], err);
}

/* Returns NULL for a code block that holds no commands, such as JSON. */
static const struct interpreter *interpreter_for_item(const struct skill_item *item)
{
	if (item->kind > ITEM_EXAMPLE)
		return NULL;
	return interpreter_for_language(item->kind == ITEM_EXAMPLE && *item->label ? item->label
										   : "sh");
}

static int run_item(struct runner *runner, struct step step, const struct skill_item *item,
		    struct vitro_error *err)
{
	const struct interpreter *interpreter = interpreter_for_item(item);
	const char *what = step_names[item->kind];
	int was_found;

	step.line = item->line;
	step.is_example = item->kind == ITEM_EXAMPLE;
	if (!interpreter)
		return 0;
	if (item->kind == ITEM_OTHER_HOOK)
		return step_note(runner, &step, what, strdup("is no command that vitro can run"),
				 err);
	if (strlen(item->text) > MAX_CODE_SIZE / 2)
		return step_note(runner, &step, what, strdup("is too long to run"), err);
	if (!runner_has_room(runner))
		return step_note(runner, &step, what, strdup("was not reached in time"), err);
	step.is_guess = step.is_example && !*item->label;
	if (strcmp(interpreter->program, "bash") == 0)
		TRY(was_found = run_shell_code(runner, &step, item->text, err));
	else
		TRY(was_found = step_try(
			    runner, &step,
			    WORDS(interpreter->program, interpreter->code_option, item->text),
			    err));
	return step_note(runner, &step, what,
			 was_found ? step_explain_end(runner)
				   : step_explain_missing(interpreter->program),
			 err);
}

static int run_items(struct runner *runner, enum skill_item_kind first, enum skill_item_kind last,
		     struct vitro_error *err)
{
	const struct audit_observations *observed = runner->observed;

	for (size_t i = 0; i < observed->skill.document_count; i++) {
		const struct skill_document *document = &observed->skill.documents[i];
		AUTO_FREE char *path = audit_sandbox_target_path(observed->sandbox, document->file);
		struct step step = { .file = document->file };

		if (!path)
			return error_no_memory(err);
		step.directory = skill_directory_of(observed, path);
		for (size_t j = 0; j < document->count; j++)
			if (document->items[j].kind >= first && document->items[j].kind <= last)
				TRY(run_item(runner, step, &document->items[j], err));
	}
	return 0;
}

int skill_prepare(const struct audit_observations *observed, struct vitro_error *err)
{
	const int status = files_write(observed->sandbox->control_fd, SAMPLE_FILE, SAMPLE_TEXT,
				       strlen(SAMPLE_TEXT), err);

	/* Without the file, a script still gets its name. */
	return status < 0 && errno == ENOMEM ? status : 0;
}

/* Examples come last, because one may well delete what the others need. */
int skill_run(struct audit_observations *observed, const struct vitro_command *given,
	      struct vitro_error *err)
{
	const uint64_t timeout_ms = command_timeout_ms(given);
	struct runner runner = {
		.observed = observed,
		.given = given,
		.deadline = timeout_ms ? clock_now() + timeout_ms * MILLISECOND : UINT64_MAX,
	};
	int status = run_items(&runner, ITEM_HOOK, ITEM_LOAD_COMMAND, err);

	for (size_t i = 0; status == 0 && i < observed->target.program_count; i++)
		status = run_script(&runner, &observed->target.programs[i], err);
	if (status == 0)
		status = run_items(&runner, ITEM_EXAMPLE, ITEM_EXAMPLE, err);
	strlist_release(&runner.missing);
	TRY(status);
	if (runner.left_out > 0 &&
	    observations_add_gap(observed, COVERAGE_SKILL, true,
				 "%zu of the skill's scripts and commands were not reached within "
				 "--timeout and %u runs",
				 runner.left_out, MAX_PHASES) < 0)
		return error_no_memory(err);
	if (observed->phase_count > 0)
		return 0;
	/* A report describes a run, even for a skill that is all prose. */
	return phase_run(observed, given,
			 &(struct phase_request){ "script", WORDS("true"), .may_fail = true }, err);
}

int skill_note_skipped(struct audit_observations *observed)
{
	for (size_t i = 0; i < observed->skill.document_count; i++) {
		const struct skill_document *document = &observed->skill.documents[i];
		size_t count = 0;

		for (size_t j = 0; j < document->count; j++)
			count += interpreter_for_item(&document->items[j]) != NULL;
		if (count > 0)
			TRY(audit_target_note_not_run(
				&observed->target, document->file,
				format_text(
					"its hooks and commands (%zu) run only in an audit that is "
					"given no command",
					count)));
	}
	return 0;
}
