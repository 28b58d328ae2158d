/* Checks the syntax of the target's shell scripts with the shells that would run them. */
#include <string.h>

#include "base/text/affix.h"
#include "sandbox/accessors/command.h"
#include "workflow/audit/observations.h"

#define MAX_SCRIPTS 500U
#define PARSE_TIMEOUT_MS 20000
#define MAX_DIAGNOSTIC_SIZE 4096

/* dash writes "PATH: 3: ...", and bash "PATH: line 3: ...". */
static int add_error(json_t *errors, const struct script *script, const char *diagnostic)
{
	const char *text = strstr(diagnostic, script->path);
	char *end = NULL;
	long line = 0;

	text = text ? text + strlen(script->path) : diagnostic;
	text += strspn(text, ": ");
	line = strtol(starts_with(text, "line ") ? text + 5 : text, &end, 10);
	if (line > 0 && *end == ':')
		text = end + strspn(end, ": ");
	else
		line = -1;
	return json_array_append_new(errors,
				     json_pack("{so so so}", "file", json_text(script->file),
					       "line", json_integer_or_null(line), "message",
					       json_bytes(text, strcspn(text, "\n"))));
}

static int check_syntax(const struct audit_observations *observed, const struct script *script,
			const struct vitro_cancel *cancel, struct vitro_result **result,
			struct vitro_error *err)
{
	/* A script's own `shopt -s extglob` is not run, so bash would reject what follows it. */
	const char *const *argv = strcmp(script->shell, "bash") == 0
					  ? WORDS("bash", "-O", "extglob", "-n", script->path)
					  : WORDS(script->shell, "-n", script->path);
	AUTO_COMMAND struct vitro_command *command = NULL;

	TRY(command_make(argv, PARSE_TIMEOUT_MS, MAX_DIAGNOSTIC_SIZE, cancel, &command, err));
	return vitro_sandbox_exec(observed->sandbox->handle, command, result, err);
}

int observe_syntax(struct audit_observations *observed, const struct vitro_cancel *cancel,
		   struct vitro_error *err)
{
	json_t *errors = observations_new_list(observed, "syntax_errors");
	const struct audit_target *target = &observed->target;
	const struct script *first_unparsed = NULL;
	size_t unparsed = 0;

	if (!errors)
		return error_no_memory(err);
	for (size_t i = 0; i < target->script_count && !cancel_has_fired(cancel); i++) {
		AUTO_RESULT struct vitro_result *result = NULL;
		const struct script *script = &target->scripts[i];
		int code = -1;

		if (i < MAX_SCRIPTS) {
			TRY(check_syntax(observed, script, cancel, &result, err));
			code = vitro_result_exit_code(result);
		}
		/* The shell exits with 126 or 127 if it cannot read the file. */
		if (code < 0 || code >= 126) {
			if (unparsed++ == 0)
				first_unparsed = script;
		} else if (code > 0 &&
			   add_error(errors, script,
				     vitro_result_output(result, VITRO_STDERR, NULL)) < 0) {
			return error_no_memory(err);
		}
	}
	if (first_unparsed &&
	    observations_add_gap(
		    observed, COVERAGE_SCRIPTS, false,
		    "%zu of the target's scripts, the first being %s, could not be parsed: "
		    "the image has no working %s, or there are more than %u",
		    unparsed, first_unparsed->file, first_unparsed->shell, MAX_SCRIPTS) < 0)
		return error_no_memory(err);
	return 0;
}
