#include "workflow/agent/profile.h"

#include <string.h>

#include "base/handles.h"
#include "base/text/affix.h"
#include "base/text/text_file.h"
#include "data/agent/claude.json.h"
#include "data/agent/codex.json.h"
#include "data/agent/shell.json.h"
#include "json/io.h"
#include "json/members.h"

#define MAX_PROFILE_SIZE (1U << 20)

static bool is_text(json_t *value)
{
	return json_is_string(value) && json_string_length(value) > 0;
}

static bool is_list(json_t *value)
{
	FOR_EACH (item, value)
		if (!json_is_string(item))
			return false;
	return json_is_array(value);
}

static bool is_env(json_t *value)
{
	const char *name;
	json_t *item;

	json_object_foreach (value, name, item)
		if (!json_is_string(item) && !json_is_null(item))
			return false;
	return json_is_object(value);
}

static bool is_files(json_t *value)
{
	const char *path;
	json_t *item;

	json_object_foreach (value, path, item)
		if (!json_is_object(item) && !is_list(item))
			return false;
	return json_is_object(value);
}

static bool is_object(json_t *value)
{
	return json_is_object(value);
}

static const struct field {
	const char *key;
	bool (*is_valid)(json_t *value);
	const char *description;
} fields[] = {
	{ "$schema", is_text, "a string" },
	{ "program", is_text, "a program's name or path" },
	{ "install_hint", is_text, "a sentence" },
	{ "arguments", is_list, "an array of strings" },
	{ "headless_arguments", is_list, "an array of strings" },
	{ "keys", is_list, "an array of variables' names" },
	{ "key_hint", is_text, "a sentence" },
	{ "login_file", is_text, "a path" },
	{ "base_url", is_text, "a URL" },
	{ "base_url_variable", is_text, "a variable's name" },
	{ "hosts", is_list, "an array of strings" },
	{ "env", is_env, "an object of strings and nulls" },
	{ "files", is_files, "an object whose values are objects or arrays of lines" },
	{ "limits", is_object, "an object" },
};

int profile_set_limits(const json_t *profile, struct vitro_spec *spec, struct vitro_error *err)
{
	static const char *const names[] = { [VITRO_MEMORY] = "memory",
					     [VITRO_CPUS] = "cpus",
					     [VITRO_PIDS] = "pids-limit",
					     [VITRO_DISK] = "disk" };
	const json_t *limits = member(profile, "limits");
	size_t known = 0;

	for (enum vitro_limit i = 0; i < ARRAY_SIZE(names); i++) {
		const json_t *value = member(limits, names[i]);
		const bool is_size =
			json_is_string(value) && (i == VITRO_MEMORY || i == VITRO_DISK);
		uint64_t bytes = 0;

		if (!is_size && !json_is_number(value))
			continue;
		known++;
		if (is_size)
			TRY(vitro_size_parse(json_string_value(value), &bytes, err));
		TRY(vitro_spec_set_default_limit(
			spec, i, is_size ? (double)bytes : json_number_value(value), err));
	}
	if (known == json_object_size(limits))
		return 0;
	return error_set(err, VITRO_E_BAD_INPUT,
			 "\"limits\" takes the sizes \"memory\" and \"disk\", and the numbers "
			 "\"cpus\" and \"pids-limit\"");
}

static int check_member(const char *key, json_t *value, struct vitro_error *err)
{
	for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
		if (strcmp(key, fields[i].key) == 0)
			return fields[i].is_valid(value)
				       ? 0
				       : error_set(err, VITRO_E_BAD_INPUT, "\"%s\" must be %s", key,
						   fields[i].description);
	return error_set(err, VITRO_E_BAD_INPUT, "\"%.80s\" is not a key of a profile", key);
}

static int parse(const char *text, json_t **parsed, struct vitro_error *err)
{
	json_error_t problem;
	AUTO_JSON json_t *profile = json_read(text, strlen(text), JSON_REJECT_DUPLICATES, &problem);
	AUTO_SPEC struct vitro_spec *trial = NULL;
	const char *key;
	json_t *value;

	if (!profile && errno != ENOMEM)
		return error_set(err, VITRO_E_BAD_INPUT, "line %d: %s", problem.line, problem.text);
	if (!profile || !(trial = vitro_spec_new()))
		return error_no_memory(err);
	json_object_foreach (profile, key, value)
		TRY(check_member(key, value, err));
	if (!member(profile, "program"))
		return error_set(err, VITRO_E_BAD_INPUT, "it must be an object with a \"program\"");
	if (json_array_size(member(profile, "keys")) > 0 && !member(profile, "base_url"))
		return error_set(err, VITRO_E_BAD_INPUT,
				 "\"keys\" needs \"base_url\", whose host they are sent to");
	TRY(profile_set_limits(profile, trial, err));
	*parsed = take_pointer(&profile);
	return 0;
}

int profile_load(const char *name, json_t **profile, struct vitro_error *err)
{
	static const char *const built_in[][2] = { { "claude", DATA_CLAUDE },
						   { "codex", DATA_CODEX },
						   { "shell", DATA_SHELL } };
	AUTO_BUFFER struct buffer text = { 0 };
	struct vitro_error why = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(built_in); i++)
		if (strcmp(name, built_in[i][0]) == 0)
			return parse(built_in[i][1], profile, err);
	/* A profile chooses where keys go, so a mistyped name must not find a project's file. */
	if (!strchr(name, '/') && !ends_with(name, ".json"))
		return with_hint(
			error_set(err, VITRO_E_USAGE, "there is no profile '%s'", name), err,
			"use claude, codex, shell, or a file's path such as ./%s.json", name);
	TRY(text_file_load("the profile", name, MAX_PROFILE_SIZE, &text, err));
	if (parse(buffer_text(&text), profile, &why) == 0)
		return 0;
	return with_hint(error_set(err, why.cause == ENOMEM ? why.code : VITRO_E_BAD_INPUT,
				   "%s: %s", name, why.message),
			 err, "%s",
			 why.hint[0]
				 ? why.hint
				 : "a profile looks like {\"program\": \"aider\", \"arguments\": "
				   "[\"--yes-always\"]}");
}
