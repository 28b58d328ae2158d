/* Runs one of a skill's scripts, with the interpreter that it needs. */
#include "base/text/affix.h"
#include "base/text/glob.h"
#include "base/text/search.h"
#include "workflow/audit/collect/interpreters.h"
#include "workflow/audit/skill/step.h"

static bool asks_for_arguments(const struct runner *runner)
{
	const char *const *signs = WORDS("usage", "argument", "IndexError", "unbound variable",
					 "parameter null", "parameter not set");

	return vitro_result_exit_code(last_phase(runner->observed)->result) > 0 &&
	       (contains_any_nocase(step_output(runner, VITRO_STDERR), signs) ||
		contains_any_nocase(step_output(runner, VITRO_STDOUT), signs));
}

/* A module of a Python package cannot be run by its path. */
static int run_as_module(struct runner *runner, const struct step *step, const char *python,
			 const char *path, struct vitro_error *err)
{
	const char *relative = path + strlen(step->directory) + 1;
	AUTO_FREE char *module = strndup(relative, strlen(relative) - strlen(".py"));

	if (!module)
		return error_no_memory(err);
	for (char *slash = module; (slash = strchr(slash, '/'));)
		*slash = '.';
	return step_try(runner, step, WORDS(python, "-m", module), err);
}

/* `argv` holds the interpreter, if there is one. Returns like step_try(). */
static int try_script(struct runner *runner, const struct step *step, struct strlist *argv,
		      const char *path, struct vitro_error *err)
{
	int was_found;

	if (strlist_add(argv, path) < 0)
		return error_no_memory(err);
	was_found = step_try(runner, step, (const char *const *)argv->items, err);
	if (was_found <= 0)
		return was_found;
	if (ends_with(path, ".py") &&
	    strstr(step_output(runner, VITRO_STDERR), "attempted relative import"))
		return run_as_module(runner, step, argv->items[0], path, err);
	if (!asks_for_arguments(runner))
		return 1;
	return strlist_add(argv, SAMPLE_FILE) < 0
		       ? error_no_memory(err)
		       : step_try(runner, step, (const char *const *)argv->items, err);
}

/* The interpreter that is usual for the file's name stands in for one that the image lacks. */
static int list_interpreters(const struct target_program *program, struct strlist choices[3])
{
	const struct interpreter *usual = interpreter_for_file(program->file);
	const char *named;

	TRY(shebang_words(program->shebang ? program->shebang : "", &choices[0]));
	named = choices[0].count > 0 ? choices[0].items[0] : "";
	if (matches_any_nocase(named, "uv python*"))
		usual = interpreter_for_language("python");
	if (strcmp(named, "uv") == 0)
		strlist_release(&choices[0]);
	if (!usual)
		usual = interpreter_for_language(named);
	if (usual)
		TRY(strlist_add(&choices[1], usual->program));
	if (usual ? strcmp(usual->program, "bash") == 0 : !*named && !program->is_binary)
		TRY(strlist_add(&choices[2], "sh"));
	return 0;
}

static void choices_release(struct strlist (*choices)[3])
{
	for (size_t i = 0; i < ARRAY_SIZE(*choices); i++)
		strlist_release(&(*choices)[i]);
}

int run_script(struct runner *runner, struct target_program *program, struct vitro_error *err)
{
	const struct step step = { program->file, .directory = skill_directory_of(runner->observed,
										  program->path) };
	AUTO(choices_release) struct strlist choices[3] = { 0 };
	const char *wanted = NULL;
	int was_found = 0;

	program->was_tried = true;
	if (!runner_has_room(runner))
		return step_note(runner, &step, NULL, strdup("was not reached in time"), err);
	if (list_interpreters(program, choices) < 0)
		return error_no_memory(err);
	for (size_t i = 0; i < ARRAY_SIZE(choices) && !was_found; i++) {
		if (choices[i].count == 0 && (wanted || i + 1 < ARRAY_SIZE(choices)))
			continue;
		TRY(was_found = try_script(runner, &step, &choices[i], program->path, err));
		wanted = wanted ? wanted : choices[i].items[0];
	}
	return step_note(runner, &step, NULL,
			 was_found ? step_explain_end(runner) : step_explain_missing(wanted), err);
}
