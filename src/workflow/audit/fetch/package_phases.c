/*
 * An import script takes the directory of the install, and then the steps to leave out. A step is
 * the position of a package in the plan, from 1. The script marks each step for the observer, and
 * prints these lines after IMPORT_TAG:
 *
 *	command PATH      the package has this command
 *	step STEP         that package's code is about to run
 *	failed STEP WHY
 *	done
 */
#include "workflow/audit/fetch/package_phases.h"

#include "base/text/format.h"
#include "base/text/slice.h"
#include "fs/path.h"
#include "sandbox/accessors/command.h"
#include "sandbox/accessors/result.h"
#include "workflow/audit/rules/evaluate.h"

#define IMPORT_TAG "\nvitro-import: "
#define SEPARATE_DIRECTORY "vitro-package"
#define IMPORT_TIMEOUT_MS 120000U
#define HELP_TIMEOUT_MS 15000U
#define MAX_IMPORT_RUNS 6U
#define MAX_IMPORT_OUTPUT (8U << 20)
#define MAX_COMMANDS 100U
#define MAX_WAITING_COMMANDS 4U

static json_t *packages_of(const struct fetched *fetched)
{
	return member(fetched->plan, "packages");
}

static json_t *root_of(const struct fetched *fetched)
{
	return json_array_get(packages_of(fetched), 0);
}

json_t *fetched_to_json(const struct fetched *fetched)
{
	json_t *row =
		json_with(json_copy(root_of(fetched)), "spec", json_text(fetched->spec->text));

	row = json_with(row, "directory", json_text_or_null(fetched->directory));
	return json_with(row, "dependencies",
			 json_integer((json_int_t)json_array_size(packages_of(fetched)) - 1));
}

static int add_texts(struct strlist *list, const json_t *texts)
{
	FOR_EACH (text, texts)
		if (json_is_string(text))
			TRY(strlist_add(list, json_string_value(text)));
	return 0;
}

static int make_argv(const struct fetched *fetched, const char *const *words, struct strlist *argv)
{
	TRY(strlist_add_all(argv, words));
	return fetched->directory ? strlist_replace(argv, INSTALL_DIR, fetched->directory) : 0;
}

/* A project's own packages stay as they are. */
static int choose_directory(struct fetched *fetched, const struct audit_sandbox *sandbox,
			    struct vitro_error *err)
{
	bool is_occupied = false;

	for (const char *const *name = fetched->spec->ecosystem->occupied; *name; name++) {
		AUTO_FREE char *path = path_clean(sandbox->workdir, *name);
		AUTO_FREE char *bytes = NULL;

		if (!path)
			return error_no_memory(err);
		is_occupied |= vitro_sandbox_read_file(sandbox->handle, path, 0, &bytes, NULL,
						       NULL) != VITRO_E_NO_SUCH_PATH;
	}
	fetched->directory = path_clean(sandbox->workdir, is_occupied ? SEPARATE_DIRECTORY : ".");
	return fetched->directory ? 0 : error_no_memory(err);
}

static int set_up(const struct audit_observations *observed, const struct vitro_command *given,
		  struct vitro_error *err)
{
	struct fetched *fetched = observed->fetched;
	AUTO_STRLIST struct strlist argv = { 0 };
	AUTO_COMMAND struct vitro_command *command = NULL;
	AUTO_RESULT struct vitro_result *result = NULL;
	const char *reason;

	TRY(choose_directory(fetched, observed->sandbox, err));
	if (make_argv(fetched, fetched->spec->ecosystem->set_up, &argv) < 0)
		return error_no_memory(err);
	TRY(command_make((const char *const *)argv.items, command_timeout_ms(given),
			 VITRO_DEFAULT_MAX_OUTPUT, command_cancel(given), &command, err));
	TRY(vitro_sandbox_exec(observed->sandbox->handle, command, &result, err));
	if (vitro_result_status(result) == 0)
		return 0;
	if (vitro_result_outcome(result) == VITRO_CANCELLED)
		return error_set(err, VITRO_E_CANCELLED, "the audit was cancelled");
	reason = output_tail(result, VITRO_STDERR, 1);
	return error_set(err, VITRO_E_IO, "cannot prepare %s for the install: %s",
			 fetched->directory, *reason ? reason : vitro_result_message(result));
}

static int declare_packages(struct audit_observations *observed)
{
	const struct fetched *fetched = observed->fetched;
	AUTO_FREE char *reason = format_text("dependency of %s", text_at(root_of(fetched), "name"));

	FOR_EACH (package, packages_of(fetched)) {
		const char *name = text_at(package, "name");

		TRY(reason ? declarations_add(&observed->target.declarations,
					      fetched->spec->ecosystem->manager, name, strlen(name),
					      package_at == 0 ? fetched->spec->text : reason)
			   : -1);
	}
	FOR_EACH (sentence, member(fetched->plan, "skipped"))
		TRY(observations_add_gap(observed, COVERAGE_DEPENDENCIES, true, "not fetched: %s",
					 json_is_string(sentence) ? json_string_value(sentence)
								  : ""));
	return 0;
}

int package_prepare(struct audit_observations *observed, const struct vitro_command *given,
		    struct vitro_error *err)
{
	TRY(fetched_copy_in(observed->fetched, observed->sandbox->handle, err));
	if (observed->fetched->spec->ecosystem->set_up)
		TRY(set_up(observed, given, err));
	return declare_packages(observed) < 0 ? error_no_memory(err) : 0;
}

static int run_install(struct audit_observations *observed, const struct vitro_command *given,
		       struct vitro_error *err)
{
	const struct fetched *fetched = observed->fetched;
	const struct ecosystem *ecosystem = fetched->spec->ecosystem;
	const bool is_offline = observed->sandbox->config.settings.network == NETWORK_NONE;
	AUTO_STRLIST struct strlist argv = { 0 }, env = { 0 };

	if (make_argv(fetched, ecosystem->install, &argv) < 0 ||
	    (is_offline && ecosystem->offline_flag &&
	     strlist_add(&argv, ecosystem->offline_flag) < 0) ||
	    add_texts(&argv, member(fetched->plan, "arguments")) < 0 ||
	    strlist_add_all(&env, ecosystem->install_env) < 0 ||
	    add_texts(&env, member(fetched->plan, "env")) < 0)
		return error_no_memory(err);
	return phase_run(observed, given,
			 &(struct phase_request){ .name = "install",
						  .argv = (const char *const *)argv.items,
						  .env = &env },
			 err);
}

PRINTF(3)
static int note_not_run(struct audit_observations *observed, const char *what, const char *format,
			...)
{
	return audit_target_note_not_run(&observed->target, what, FORMAT_ARGUMENTS(format));
}

/* Sets `stopped` to -1 if the script finished, and otherwise to its last step or 0. */
static int read_import_output(struct audit_observations *observed, struct strlist *commands,
			      int64_t *stopped)
{
	const json_t *packages = packages_of(observed->fetched);
	size_t size;
	const char *output = vitro_result_output(last_phase(observed)->result, VITRO_STDOUT, &size);
	struct slice rest = { output, size };

	for (*stopped = 0; slice_skip_past(&rest, IMPORT_TAG);) {
		struct slice line = slice_before(rest, "\n");
		int64_t step;

		if (slice_is(line, "done"))
			*stopped = -1;
		else if (slice_skip(&line, "step "))
			slice_skip_number(&line, stopped);
		else if (slice_skip(&line, "command ") && commands)
			TRY(strlist_take(commands, strndup(line.at, line.size)));
		else if (slice_skip(&line, "failed ") && slice_skip_number(&line, &step) &&
			 json_array_get(packages, (size_t)step - 1))
			TRY(note_not_run(
				observed,
				text_at(json_array_get(packages, (size_t)step - 1), "name"),
				"importing it failed:%.*s", (int)line.size, line.at));
	}
	return 0;
}

/* If a package ends the process or hangs it, another process goes on without that package. */
static int run_imports(struct audit_observations *observed, const struct vitro_command *given,
		       struct strlist *commands, struct vitro_error *err)
{
	const struct fetched *fetched = observed->fetched;
	json_t *packages = packages_of(fetched);
	AUTO_STRLIST struct strlist argv = { 0 };
	struct phase_request request = {
		.name = "import",
		.timeout_ms = IMPORT_TIMEOUT_MS,
		.max_output = MAX_IMPORT_OUTPUT,
		.may_fail = true,
		.package = json_array_size(packages) == 1 ? root_of(fetched) : NULL,
		.steps = packages,
	};

	if (make_argv(fetched, fetched->spec->ecosystem->import, &argv) < 0)
		return error_no_memory(err);
	for (unsigned run = 0; run < MAX_IMPORT_RUNS; run++) {
		const json_t *culprit;
		int64_t stopped;

		request.argv = (const char *const *)argv.items;
		TRY(phase_run(observed, given, &request, err));
		if (read_import_output(observed, run == 0 ? commands : NULL, &stopped) < 0)
			return error_no_memory(err);
		if (stopped < 0)
			return 0;
		culprit = json_array_get(packages, (size_t)stopped - 1);
		if (!culprit)
			break;
		if (note_not_run(observed, text_at(culprit, "name"), "importing it %s",
				 vitro_result_outcome(last_phase(observed)->result) == VITRO_TIMEOUT
					 ? "did not finish in time"
					 : "ended the process") < 0 ||
		    strlist_take(&argv, format_text("%d", (int)stopped)) < 0)
			return error_no_memory(err);
		/* The package itself comes last. */
		if (stopped == 1)
			return 0;
	}
	return observations_add_gap(observed, COVERAGE_DEPENDENCIES, true,
				    "the imports stopped before they reached %s",
				    text_at(root_of(fetched), "name")) < 0
		       ? error_no_memory(err)
		       : 0;
}

/* Returns 1 if the command waited until it was stopped. */
static int run_help(struct audit_observations *observed, const struct vitro_command *given,
		    const char *path, struct vitro_error *err)
{
	const struct vitro_result *result;
	AUTO_FREE char *why = NULL;
	const char *said;

	TRY(phase_run(observed, given,
		      &(struct phase_request){ .name = "help",
					       .argv = WORDS(path, "--help"),
					       .timeout_ms = HELP_TIMEOUT_MS,
					       .may_fail = true,
					       .package = root_of(observed->fetched) },
		      err));
	result = last_phase(observed)->result;
	if (vitro_result_status(result) == 0)
		return 0;
	said = output_tail(result, VITRO_STDERR, 1);
	if (vitro_result_outcome(result) == VITRO_EXITED)
		why = format_text("its --help exited with status %d%s%.*s",
				  vitro_result_exit_code(result), *said ? ": " : "",
				  (int)strcspn(said, "\n"), said);
	else
		why = format_text("its --help did not finish: %s",
				  *vitro_result_message(result) ? vitro_result_message(result)
								: "a signal ended it");
	if (!why || note_not_run(observed, path, "%s", why) < 0)
		return error_no_memory(err);
	return vitro_result_outcome(result) == VITRO_TIMEOUT;
}

static int run_commands(struct audit_observations *observed, const struct vitro_command *given,
			const struct strlist *commands, struct vitro_error *err)
{
	const char *directory = observed->fetched->directory;
	unsigned waited = 0;

	for (size_t i = 0; i < commands->count; i++) {
		AUTO_FREE char *path = path_clean(directory ? directory : "/", commands->items[i]);
		int has_waited;

		if (!path)
			return error_no_memory(err);
		if (i < MAX_COMMANDS && waited < MAX_WAITING_COMMANDS) {
			TRY(has_waited = run_help(observed, given, path, err));
			waited += (unsigned)has_waited;
		} else if (note_not_run(observed, path, "%s",
					i < MAX_COMMANDS
						? "too many commands before it had waited"
						: "the package has too many commands") < 0) {
			return error_no_memory(err);
		}
	}
	return 0;
}

int package_run_phases(struct audit_observations *observed, const struct vitro_command *given,
		       struct vitro_error *err)
{
	const struct fetched *fetched = observed->fetched;
	AUTO_STRLIST struct strlist commands = { 0 };

	TRY(run_install(observed, given, err));
	if (vitro_result_status(last_phase(observed)->result) != 0)
		return note_not_run(observed, text_at(root_of(fetched), "name"),
				    "the install failed, so nothing more was run") < 0
			       ? error_no_memory(err)
			       : 0;
	if (add_texts(&commands, member(fetched->plan, "commands")) < 0)
		return error_no_memory(err);
	if (fetched->spec->ecosystem->import)
		TRY(run_imports(observed, given, &commands, err));
	return run_commands(observed, given, &commands, err);
}
