/* Checks a target from inside the build sandbox. The output is as untrusted as the target. */
#include <string.h>

#include "base/text/format.h"
#include "base/text/set_text.h"
#include "data/build/package_query.py.h"
#include "workflow/build/job.h"
#include "json/io.h"
#include "json/text.h"

#ifdef __aarch64__
#define DEFAULT_LOADER "/lib/ld-linux-aarch64.so.1"
#else
#define DEFAULT_LOADER "/lib64/ld-linux-x86-64.so.2"
#endif
#define MAX_MISSING 256U

static const char package_query[] = DATA_PACKAGE_QUERY;

int check_runtime(const struct build_job *job)
{
	const enum target_runtime runtime = job->outcome->target.type.runtime;
	AUTO_STEP struct step step = {
		.argv = WORDS(runtime == RUNTIME_NODE ? "node" : "python3", "--version"),
	};

	return runtime == RUNTIME_BINARY ? 0 : step_run(job, &step);
}

static int check_entry(const struct build_job *job)
{
	const struct target *target = &job->outcome->target;
	AUTO_STEP struct step step = {
		.argv = WORDS("node", "-e", "require.resolve(process.argv[1])", target->entry),
		.title = "looking for the file that the scripts were to make",
		.may_fail = true,
	};

	if (!target->entry || !target->needs_tools)
		return 0;
	TRY(step_run(job, &step));
	if (vitro_result_status(step.result) == 0)
		return 0;
	return job_fail_target(job, BUILD_STEP_FAILED,
			       error_set(job->err, VITRO_E_BAD_INPUT,
					 "the target's scripts did not make %s", target->entry));
}

static int use_declared_command(const struct build_job *job, const json_t *commands)
{
	struct target *target = &job->outcome->target;
	const char *name = json_string_value(json_array_get(commands, 0));
	AUTO_FREE char *program = format_text(TARGET_VENV "/bin/%s", name);

	if (!program)
		return error_no_memory(job->err);
	if (json_array_size(commands) > 1)
		TRY(target_note(target, job->err, "of its %zu commands, this runs %s",
				json_array_size(commands), name));
	if (target->type.role == ROLE_WEB && !job->build->type.role)
		return target_note(target, job->err,
				   "it also has the command %s: for that, give --type cli", name);
	free(take_pointer(&target->module));
	TRY(target_set_command(target, WORDS(program), job->err));
	return target_set_role(target, job->build->type.role, ROLE_CLI, job->err,
			       "the package has the command %s", name);
}

static int check_package(const struct build_job *job)
{
	struct target *target = &job->outcome->target;
	const enum target_role chosen = job->build->type.role;
	AUTO_STEP struct step step = {
		.argv = WORDS((TARGET_VENV "/bin/python"), "-I", "-c", package_query, TARGET_HOME),
		.title = "asking the package for its commands",
	};
	AUTO_JSON json_t *answer = NULL;
	const json_t *commands;
	const char *module, *output;
	size_t size;

	TRY(step_run(job, &step));
	output = vitro_result_output(step.result, VITRO_STDOUT, &size);
	answer = json_read(output, size, JSON_DISABLE_EOF_CHECK, NULL);
	if (!answer && errno == ENOMEM)
		return error_no_memory(job->err);
	commands = json_object_get(answer, "commands");
	module = json_string_value(json_array_get(json_object_get(answer, "modules"), 0));
	if (json_is_string(json_array_get(commands, 0)) && chosen != ROLE_LIBRARY &&
	    (chosen != ROLE_WEB || target->command.count == 0))
		return use_declared_command(job, commands);
	if (target->type.role == ROLE_LIBRARY && module)
		return set_text(&target->module, module, job->err);
	if (target->module || target->command.count > 0)
		return 0;
	return job_fail_target(job, BUILD_BAD_TARGET,
			       error_set(job->err, VITRO_E_BAD_INPUT, "the package has no %s",
					 target->type.role == ROLE_LIBRARY ? "module" : "command"));
}

/*
 * The text before and after a missing library's name in the errors of glibc's and musl's loaders.
 */
static const char *const loader_errors[][2] = {
	{ "\t", " => not found" },
	{ "version `", "' not found" },
	{ "Error loading shared library ", ": " },
};

static int find_missing(const char *text, struct strlist *missing)
{
	for (; *text && missing->count < MAX_MISSING; text += *text == '\n') {
		AUTO_FREE char *line = strndup(text, strcspn(text, "\n"));

		if (!line)
			return -1;
		text += strlen(line);
		for (size_t i = 0; i < ARRAY_SIZE(loader_errors); i++) {
			char *name = strstr(line, loader_errors[i][0]);
			char *end = name ? strstr(name += strlen(loader_errors[i][0]),
						  loader_errors[i][1])
					 : NULL;

			if (!end)
				continue;
			*end = '\0';
			if (!strlist_has(missing, name))
				TRY(strlist_add(missing, name));
			break;
		}
	}
	return 0;
}

static int report_missing(const struct build_job *job, bool lacks_loader)
{
	AUTO_FREE char *missing = format_list(&job->outcome->missing_libraries, ", ");
	AUTO_FREE char *needed =
		lacks_loader ? format_list(&job->outcome->target.libraries, ", ") : strdup("");
	int status;

	if (!missing || !needed)
		return error_no_memory(job->err);
	status = error_set(job->err, VITRO_E_BAD_INPUT, "the base %s lacks what %s needs: %s%s%s",
			   job->recipe.base, job->outcome->target.entry, missing,
			   *needed ? "; it also needs " : "", needed);
	error_hint(job->err, "choose another with --base, such as host; or build a directory that "
			     "holds the program and its libraries");
	return job_fail_target(job, BUILD_STEP_FAILED, status);
}

/* Runs the base image's own loader, as ldd does, because only it knows its search path. */
static int check_libraries(const struct build_job *job)
{
	const struct target *target = &job->outcome->target;
	struct strlist *missing = &job->outcome->missing_libraries;
	const char *loader = target->loader ? target->loader : DEFAULT_LOADER;
	AUTO_STRLIST struct strlist variables = { 0 };
	AUTO_STEP struct step step = {
		.argv = strstr(loader, "musl") ? WORDS(loader, "--list", target->entry)
					       : WORDS(loader, target->entry),
		.variables = &variables,
		.title = "looking for its libraries",
		.may_fail = true,
	};
	bool lacks_loader;

	if (!target->loader && target->libraries.count == 0)
		return 0;
	if (strlist_extend(&variables, &job->recipe.env) < 0 ||
	    strlist_add(&variables, "LD_TRACE_LOADED_OBJECTS=1") < 0)
		return error_no_memory(job->err);
	TRY(step_run(job, &step));
	lacks_loader = vitro_result_outcome(step.result) == VITRO_NOT_FOUND;
	if ((lacks_loader && strlist_add(missing, loader) < 0) ||
	    find_missing(vitro_result_output(step.result, VITRO_STDOUT, NULL), missing) < 0 ||
	    find_missing(vitro_result_output(step.result, VITRO_STDERR, NULL), missing) < 0)
		return error_no_memory(job->err);
	if (missing->count > 0)
		return report_missing(job, lacks_loader);
	if (vitro_result_status(step.result) == 0)
		return 0;
	return job_fail_target(
		job, BUILD_STEP_FAILED,
		error_set(job->err, VITRO_E_BAD_INPUT, "%s cannot load %s", loader, target->entry));
}

int check_result(const struct build_job *job)
{
	const struct target *target = &job->outcome->target;

	if (target->type.runtime == RUNTIME_BINARY)
		return check_libraries(job);
	return target->is_package ? check_package(job) : check_entry(job);
}
