/* Runs a recipe's steps in a sandbox. */
#include <stdio.h>
#include <string.h>

#include "base/text/glob.h"
#include "base/text/quantity.h"
#include "data/build/disposable_paths.list.h"
#include "sandbox/accessors/command.h"
#include "sandbox/accessors/result.h"
#include "sandbox/accessors/sandbox.h"
#include "sandbox/accessors/spec.h"
#include "sandbox/images.h"
#include "workflow/build/job.h"
#include "json/io.h"
#include "json/members.h"
#include "json/text.h"

#define MAX_LOG_SIZE (1U << 20) /* for each stream of each step */

static int open_network(const struct build_job *job, struct vitro_spec *spec)
{
	const struct strlist *more = job->build->extra_hosts;

	if (job->recipe.index)
		TRY(vitro_spec_allow_host(spec, job->recipe.index, job->err));
	for (size_t i = 0; more && i < more->count; i++)
		TRY(vitro_spec_allow_host(spec, more->items[i], job->err));
	return 0;
}

static int fill_spec(const struct build_job *job, struct vitro_spec *spec)
{
	TRY(spec_copy_runtime_settings(spec, job->spec, job->err));
	vitro_spec_set_tied(spec, true);
	TRY(vitro_spec_set_image(spec, job->recipe.base, job->err));
	TRY(vitro_spec_set_user(spec, RECIPE_USER, job->err));
	return open_network(job, spec);
}

int steps_start(struct build_job *job)
{
	AUTO_SPEC struct vitro_spec *spec = vitro_spec_new();
	AUTO_COMMAND struct vitro_command *defaults = vitro_command_new();
	int status;

	if (!spec || !defaults)
		return error_no_memory(job->err);
	if (job->command) {
		TRY(command_extend_env(defaults, command_env(job->command), job->err));
		TRY(command_extend_secret_env(defaults, command_secret_env(job->command),
					      job->err));
	}
	TRY(fill_spec(job, spec));
	TRY(vitro_command_set_workdir(defaults, TARGET_HOME, job->err));
	TRY(job_progress(job, "starting a sandbox"));
	status = vitro_sandbox_start(spec, defaults, &job->sandbox, job->err);
	if (status == VITRO_E_BAD_INPUT) {
		error_hint(job->err, "choose another base with --base");
		return job_fail_target(job, BUILD_STEP_FAILED, status);
	}
	TRY(status);
	job->outcome->engine = vitro_sandbox_engine(job->sandbox);
	return 0;
}

void step_release(struct step *step)
{
	vitro_result_free(step->result);
}

int job_log_output(struct buffer *log, const struct output *output)
{
	char marker[128];

	snprintf(marker, sizeof(marker), "[vitro: of %s, only the start and the end are kept]",
		 describe_size(output->total).text);
	return output_append_lines(output, marker, log);
}

static int log_step(struct buffer *log, const char *title, const struct vitro_result *result)
{
	const char *message = vitro_result_message(result);

	TRY(buffer_printf(log, "$ %s\n", title));
	TRY(job_log_output(log, result_output(result, VITRO_STDOUT)));
	TRY(job_log_output(log, result_output(result, VITRO_STDERR)));
	if (*message)
		TRY(buffer_printf(log, "[vitro: %s]\n", message));
	if (vitro_result_status(result) == 0)
		return 0;
	return buffer_printf(log, "[vitro: status %d]\n", vitro_result_status(result));
}

static int step_failed(const struct build_job *job, const char *title,
		       const struct vitro_result *result)
{
	const char *message = vitro_result_message(result);
	const int code =
		error_set(job->err, VITRO_E_BAD_INPUT, "`%s` failed with status %d%s%s", title,
			  vitro_result_status(result), *message ? ": " : "", message);

	if (vitro_result_outcome(result) == VITRO_NOT_FOUND)
		error_hint(job->err, "the base %s lacks it: choose another with --base",
			   job->recipe.base);
	return job_fail_target(job, BUILD_STEP_FAILED, code);
}

static int title_of(const struct step *step, struct buffer *title)
{
	if (step->title)
		return buffer_printf(title, "%s", step->title);
	for (const char *const *word = step->argv; *word; word++)
		TRY(buffer_printf(title, strchr(*word, ' ') ? "%s\"%s\"" : "%s%s",
				  word == step->argv ? "" : " ", *word));
	return 0;
}

int step_run(const struct build_job *job, struct step *step)
{
	AUTO_COMMAND struct vitro_command *command = NULL;
	AUTO_BUFFER struct buffer title = { 0 };

	if (title_of(step, &title) < 0)
		return error_no_memory(job->err);
	TRY(command_make(step->argv, job->build->timeout_ms, MAX_LOG_SIZE,
			 command_cancel(job->command), &command, job->err));
	if (step->variables)
		TRY(command_extend_env(command, step->variables, job->err));
	TRY(job_progress(job, title.data));
	TRY(vitro_sandbox_exec(job->sandbox, command, &step->result, job->err));
	TRY(job_check_cancel(job));
	if (log_step(&job->outcome->log, title.data, step->result) < 0)
		return error_no_memory(job->err);
	if (step->may_fail || vitro_result_status(step->result) == 0)
		return 0;
	return step_failed(job, title.data, step->result);
}

/* If the host's files are part of the overlay, an image built on them keeps only the target's
 * directory. */
static int check_nothing_is_lost(const struct build_job *job)
{
	static const char *const expected[] = { DATA_DISPOSABLE_PATHS, (TARGET_HOME "/*") };
	AUTO_SANDBOX_CONFIG struct sandbox_config stored = { 0 };
	AUTO_FREE char *text = NULL;
	AUTO_JSON json_t *changes = NULL;

	if (job->recipe.step_count == 0 || !sandbox_engine(job->sandbox)->overlays_host_files)
		return 0;
	TRY(sandbox_load_config(job->sandbox, &stored, NULL, job->err));
	if (!has_host_files(&stored))
		return 0;
	TRY(vitro_sandbox_diff(job->sandbox, &text, job->err));
	changes = json_read(text, strlen(text), 0, NULL);
	if (!changes)
		return error_no_memory(job->err);
	FOR_EACH (change, changes) {
		const char *path = text_at(change, "path");

		if (member_equals(change, "type", "directory") || MATCHES_ANY(path, expected))
			continue;
		return job_fail_target(
			job, BUILD_STEP_FAILED,
			with_hint(
				error_set(
					job->err, VITRO_E_BAD_INPUT,
					"a step changed %s, and an image on host keeps only " TARGET_HOME,
					path),
				job->err, "choose an image with --base"));
	}
	return 0;
}

int steps_finish(struct build_job *job)
{
	const struct build_recipe *recipe = &job->recipe;
	const struct image_overrides overrides = {
		.entrypoint = &job->outcome->target.command,
		.env = &recipe->env,
		.programs = recipe->programs,
		.workdir = TARGET_HOME,
		.user = RECIPE_USER,
		.id = &job->image_id,
	};

	TRY(check_runtime(job));
	for (size_t i = 0; i < recipe->step_count; i++) {
		AUTO_STEP struct step step = {
			.argv = (const char *const *)recipe->steps[i].items
		};

		TRY(step_run(job, &step));
	}
	TRY(check_nothing_is_lost(job));
	TRY(check_result(job));
	TRY(job_progress(job, "making the image"));
	return sandbox_commit_as(job->sandbox, job->name, &overrides, job->err);
}
