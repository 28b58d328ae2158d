#include "workflow/audit/skill/step.h"

#include "base/clock.h"
#include "base/text/quantity.h"
#include "base/text/search.h"
#include "data/audit/skill/environment.list.h"
#include "data/audit/skill/missing_dependency.list.h"
#include "fs/path.h"
#include "sandbox/accessors/command.h"

#define MAX_QUOTED 200

/* They fail without a network, and what an example does after "&&" would then go unseen. */
static const char *const forgiven_programs[] = { "apt", "apt-get", "brew", "chmod", "curl",
						 "npm", "pip",	   "pip3", "wget" };
static const char *const environment[] = { DATA_ENVIRONMENT, NULL };
static const char *const missing_dependency[] = { DATA_MISSING_DEPENDENCY, NULL };

const char *skill_directory_of(const struct audit_observations *observed, const char *path)
{
	const struct strlist *directories = &observed->skill.directories;
	const char *nearest = NULL;

	for (size_t i = 0; i < directories->count; i++)
		if (path_is_within(path, directories->items[i]) &&
		    (!nearest || strlen(directories->items[i]) > strlen(nearest)))
			nearest = directories->items[i];
	return nearest ? nearest : observed->sandbox->target;
}

static int make_environment(const struct runner *runner, const struct step *step,
			    struct strlist *env)
{
	const struct audit_sandbox *sandbox = runner->observed->sandbox;
	const struct strlist *given = command_env(runner->given);

	TRY(strlist_add_all(env, environment));
	TRY(strlist_replace(env, "{skill}", step->directory));
	TRY(strlist_replace(env, "{target}",
			    sandbox->target_is_file ? step->directory : sandbox->target));
	TRY(strlist_replace(env, "{workdir}", sandbox->workdir));
	for (size_t i = 0; step->is_example && i < ARRAY_SIZE(forgiven_programs); i++)
		TRY(strlist_take(env, format_text("BASH_FUNC_%s%%%%=() { command %s \"$@\" || :; }",
						  forgiven_programs[i], forgiven_programs[i])));
	TRY(strlist_extend(env, given));
	return env_deduplicate(env);
}

int step_try(struct runner *runner, const struct step *step, const char *const *argv,
	     struct vitro_error *err)
{
	AUTO_STRLIST struct strlist env = { 0 };
	const struct phase_request request = {
		.name = "script",
		.argv = argv,
		.workdir = step->directory,
		.env = &env,
		.timeout_ms = step->is_example ? EXAMPLE_TIMEOUT_MS : SCRIPT_TIMEOUT_MS,
		.may_fail = true,
		.source = { step->file, step->line, step->is_example },
	};

	if (strlist_has(&runner->missing, argv[0]))
		return 0;
	if (make_environment(runner, step, &env) < 0)
		return error_no_memory(err);
	TRY(phase_run(runner->observed, runner->given, &request, err));
	if (vitro_result_outcome(last_phase(runner->observed)->result) != VITRO_NOT_FOUND)
		return 1;
	return strlist_add(&runner->missing, argv[0]) < 0 ? error_no_memory(err) : 0;
}

const char *step_output(const struct runner *runner, enum vitro_stream stream)
{
	return vitro_result_output(last_phase(runner->observed)->result, stream, NULL);
}

/* Returns the line of the last phase's errors that names something it lacked, or nothing. */
static struct slice find_missing_dependency(const struct runner *runner)
{
	const char *errors = step_output(runner, VITRO_STDERR);
	const char *sign = find_any(errors, missing_dependency);
	const char *start = sign ? strstr(errors, sign) : NULL;

	if (!start)
		return slice_of(NULL);
	while (start > errors && start[-1] != '\n')
		start--;
	return slice_between(start, strchrnul(start, '\n'));
}

char *step_explain_end(const struct runner *runner)
{
	const struct audit_phase *phase = last_phase(runner->observed);
	const struct slice lacked = find_missing_dependency(runner);

	switch (vitro_result_outcome(phase->result)) {
	case VITRO_TIMEOUT:
		return format_text("was stopped after %s, so the rest of it never ran",
				   describe_duration(phase->timeout_ms).text);
	case VITRO_EXITED:
		return lacked.size == 0 ? strdup("")
					: format_text("could not run in full: %.*s",
						      (int)(lacked.size < MAX_QUOTED ? lacked.size
										     : MAX_QUOTED),
						      lacked.at);
	default:
		return format_text("could not run in full: %s",
				   vitro_result_message(phase->result));
	}
}

int step_note(struct runner *runner, const struct step *step, const char *what, char *predicate,
	      struct vitro_error *err)
{
	AUTO_FREE char *owned = predicate;
	struct audit_target *target = &runner->observed->target;

	if (!owned)
		return error_no_memory(err);
	if (!*owned || step->is_guess)
		return 0;
	if (audit_target_note_not_run(
		    target, step->file,
		    step->line ? format_text("the %s on line %zu %s", what, step->line, owned)
			       : format_text("it %s", owned)) < 0)
		return error_no_memory(err);
	return 0;
}

char *step_explain_missing(const char *program)
{
	return format_text("needs %s, which the image does not have", program);
}

bool runner_has_room(struct runner *runner)
{
	const bool has =
		runner->observed->phase_count < MAX_PHASES && clock_now() < runner->deadline;

	runner->left_out += !has;
	return has;
}
