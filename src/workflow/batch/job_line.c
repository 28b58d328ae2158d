#include "workflow/batch/job_line.h"

#include <stdio.h>
#include <string.h>

#include "base/text/base64.h"
#include "base/text/utf8.h"
#include "json/io.h"
#include "json/members.h"

#define EXAMPLE "write each job on a line of its own, as in {\"argv\": [\"echo\", \"hello\"]}"

#define bad_job(err, ...) error_set(err, VITRO_E_BAD_INPUT, __VA_ARGS__)

int job_line_parse(const struct line *line, json_t **job, struct vitro_error *err)
{
	json_error_t problem;

	if (line->is_too_long)
		return with_hint(error_set(err, VITRO_E_TOO_LARGE, "it is longer than %u MiB",
					   MAX_JOB_LINE >> 20),
				 err, "bring large inputs in with -v or --copy");
	if (memchr(line->text, '\0', line->size))
		return with_hint(bad_job(err, "it has a NUL byte"), err, SAVE_AS_UTF8_HINT);
	if (!utf8_is_valid(line->text, line->size))
		return with_hint(bad_job(err, "it is not UTF-8"), err,
				 "save the file as UTF-8; \"stdin_base64\" takes any bytes");
	*job = json_read(line->text, line->size,
			 JSON_REJECT_DUPLICATES | JSON_ALLOW_NUL | JSON_DECODE_ANY, &problem);
	if (!*job && errno == ENOMEM)
		return error_no_memory(err);
	if (!*job && errno == EFBIG)
		return error_set(err, VITRO_E_TOO_LARGE, "%s", problem.text);
	/* Omit the text that Jansson quotes, which could be part of a secret. */
	if (!*job)
		return with_hint(
			bad_job(err, "it is not JSON: %.*s, at column %d",
				(int)(strstr(problem.text, " near '")
					      ? strstr(problem.text, " near '") - problem.text
					      : JSON_ERROR_TEXT_LENGTH),
				problem.text, problem.column),
			err, EXAMPLE);
	if (!json_is_object(*job))
		return with_hint(bad_job(err, "it is not a JSON object"), err, "%s",
				 json_is_object(json_array_get(*job, 0))
					 ? "jq -c '.[]' makes lines of an array of jobs"
					 : EXAMPLE);
	return 0;
}

json_t *job_line_id(const json_t *job)
{
	json_t *id = json_object_get(job, "id");

	return json_is_string(id) || json_is_integer(id) ? id : NULL;
}

static int check_id(json_t *value, struct vitro_command *command, struct vitro_error *err)
{
	(void)command;
	if (!json_is_string(value) && !json_is_integer(value))
		return bad_job(err, "\"id\" must be a string or a whole number");
	return 0;
}

static int apply_argv(json_t *value, struct vitro_command *command, struct vitro_error *err)
{
	const size_t count = json_array_size(value);
	AUTO_FREE const char **argv = calloc(count + 1, sizeof(*argv));

	if (!argv)
		return error_no_memory(err);
	if (count == 0)
		return with_hint(
			bad_job(err, "\"argv\" must be an array that starts with a program"), err,
			"for a shell's command, write [\"sh\", \"-c\", \"...\"]");
	for (size_t i = 0; i < count; i++)
		if (!(argv[i] = json_c_string(json_array_get(value, i))))
			return bad_job(err, "argv[%zu] must be a string, without \\u0000", i);
	return vitro_command_set_argv(command, argv, err);
}

static int apply_stdin(json_t *value, struct vitro_command *command, struct vitro_error *err)
{
	if (!json_is_string(value))
		return bad_job(err, "\"stdin\" must be a string");
	return vitro_command_set_input(command, json_string_value(value), json_string_length(value),
				       err);
}

static int apply_stdin_base64(json_t *value, struct vitro_command *command, struct vitro_error *err)
{
	AUTO_BUFFER struct buffer bytes = { 0 };

	errno = EINVAL;
	if (!json_is_string(value) ||
	    base64_decode(json_string_value(value), json_string_length(value), &bytes) < 0)
		return errno == EINVAL ? bad_job(err, "\"stdin_base64\" must be a string of base64")
				       : error_no_memory(err);
	return vitro_command_set_input(command, buffer_text(&bytes), bytes.size, err);
}

static int apply_env(json_t *value, struct vitro_command *command, struct vitro_error *err)
{
	const char *name;
	json_t *text;

	if (!json_is_object(value))
		return bad_job(err, "\"env\" must be an object, such as {\"NAME\": \"value\"}");
	/* Never pass a NULL value: a job file must not be able to read the caller's variables. */
	json_object_foreach (value, name, text) {
		if (!json_c_string(text))
			return bad_job(err, "the value of %s must be a string, without \\u0000",
				       name);
		TRY(vitro_command_set_env(command, name, json_c_string(text), err));
	}
	return 0;
}

static int apply_timeout(json_t *value, struct vitro_command *command, struct vitro_error *err)
{
	const double asked_ms = 1000 * json_number_value(value);
	uint64_t ms;

	if (json_c_string(value))
		TRY(vitro_duration_parse(json_c_string(value), &ms, err));
	else if (!json_is_number(value) || asked_ms < 0)
		return bad_job(err, "\"timeout\" must be a number of seconds, or text like \"5m\"");
	else if (asked_ms > 0 && asked_ms < 1)
		ms = 1; /* 0 would be no timeout at all */
	else
		ms = asked_ms < (double)INT64_MAX ? (uint64_t)(asked_ms + 0.5) : UINT64_MAX;
	return vitro_command_set_timeout(command, ms, err);
}

static const struct member {
	const char *name;
	int (*apply)(json_t *value, struct vitro_command *command, struct vitro_error *err);
} members[] = {
	{ "id", check_id },	  { "argv", apply_argv },
	{ "stdin", apply_stdin }, { "stdin_base64", apply_stdin_base64 },
	{ "env", apply_env },	  { "timeout", apply_timeout },
};

static const struct member *find_member(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(members); i++)
		if (strcmp(members[i].name, name) == 0)
			return &members[i];
	return NULL;
}

/* Tools that convert tables to JSON lines write null for a missing value. */
static bool has_member(const json_t *job, const char *name)
{
	const json_t *value = json_object_get(job, name);

	return value && !json_is_null(value);
}

int job_line_apply(json_t *job, struct vitro_command *command, struct vitro_error *err)
{
	const char *name;
	json_t *value;

	json_object_foreach (job, name, value) {
		const struct member *member = find_member(name);

		/* A misspelt timeout or input must not be silently ignored. */
		if (!member)
			return with_hint(
				bad_job(err, "a job has no member \"%s\"", name), err,
				"the members are id, argv, stdin, stdin_base64, env and timeout");
		if (!json_is_null(value))
			TRY(member->apply(value, command, err));
	}
	if (!has_member(job, "argv"))
		return with_hint(bad_job(err, "it has no \"argv\""), err, EXAMPLE);
	if (has_member(job, "stdin") && has_member(job, "stdin_base64"))
		return bad_job(err, "it has both \"stdin\" and \"stdin_base64\"");
	return 0;
}
