/*
 * Reads a policy file, as schemas/audit-policy.schema.json describes it. Unknown keys are errors.
 */
#include <string.h>

#include "base/text/text_file.h"
#include "workflow/audit/audit.h"
#include "json/io.h"
#include "json/text.h"

#define MAX_POLICY_SIZE (4U << 20)
#define EXAMPLE \
	"{\"fail_on\": \"warning\", \"ignore\": [{\"rule\": \"stray-file\", \"glob\": \"/opt/*\"}]}"

/* Prefixes the error with the file's name or with a location in the file. */
static int prefix_error(const char *location, struct vitro_error *err)
{
	struct vitro_error inner;

	if (!err)
		return VITRO_E_BAD_INPUT;
	inner = *err;
	return with_hint(error_set(err, VITRO_E_BAD_INPUT, "%s: %s", location, inner.message), err,
			 "%s", inner.hint[0] ? inner.hint : "a policy looks like " EXAMPLE);
}

static int check_keys(json_t *object, const char *const known[3], struct vitro_error *err)
{
	for (void *at = json_object_iter(object); at; at = json_object_iter_next(object, at)) {
		const char *key = json_object_iter_key(at);

		if (strcmp(key, known[0]) != 0 && strcmp(key, known[1]) != 0 &&
		    strcmp(key, known[2]) != 0)
			return error_set(err, VITRO_E_BAD_INPUT,
					 "\"%.80s\" is none of \"%s\", \"%s\" and \"%s\"", key,
					 known[0], known[1], known[2]);
	}
	return 0;
}

/* Sets `*text` to NULL if the key is absent. */
static int get_text(const json_t *object, const char *key, const char **text,
		    struct vitro_error *err)
{
	const json_t *value = json_object_get(object, key);

	*text = json_string_value(value);
	if (value && !*text)
		return error_set(err, VITRO_E_BAD_INPUT, "\"%s\" must be a string", key);
	return 0;
}

static int parse_entry(struct vitro_audit *audit, json_t *entry, struct vitro_error *err)
{
	const char *rule, *glob, *reason;

	if (json_is_string(entry))
		return vitro_audit_ignore(audit, json_string_value(entry), err);
	if (!json_is_object(entry))
		return error_set(err, VITRO_E_BAD_INPUT, "it must be a string or an object");
	TRY(check_keys(entry, (const char *const[]){ "rule", "glob", "reason" }, err));
	TRY(get_text(entry, "rule", &rule, err));
	TRY(get_text(entry, "glob", &glob, err));
	TRY(get_text(entry, "reason", &reason, err));
	if (!rule)
		return error_set(err, VITRO_E_BAD_INPUT, "it has no \"rule\"");
	return audit_add_ignore(audit, rule, glob, reason, err);
}

static int parse_policy(struct vitro_audit *audit, const struct buffer *text,
			struct vitro_error *err)
{
	AUTO_JSON json_t *policy = NULL;
	const json_t *entries;
	json_error_t problem;
	const char *fail_on;

	policy = json_read(buffer_text(text), text->size, JSON_REJECT_DUPLICATES, &problem);
	if (!policy && errno == ENOMEM)
		return error_no_memory(err);
	if (!policy && errno == EFBIG)
		return error_set(err, VITRO_E_BAD_INPUT, "%s", problem.text);
	if (!policy && json_error_code(&problem) == json_error_invalid_utf8)
		return with_hint(
			error_set(err, VITRO_E_BAD_INPUT, "line %d: it is not UTF-8", problem.line),
			err, "save it as UTF-8");
	if (!policy)
		return error_set(err, VITRO_E_BAD_INPUT, "line %d: %s", problem.line, problem.text);
	if (!json_is_object(policy))
		return error_set(err, VITRO_E_BAD_INPUT, "it must be an object");
	TRY(check_keys(policy, (const char *const[]){ "ignore", "fail_on", "$schema" }, err));
	entries = json_object_get(policy, "ignore");
	if (entries && !json_is_array(entries))
		return error_set(err, VITRO_E_BAD_INPUT, "\"ignore\" must be an array");
	for (size_t i = 0; i < json_array_size(entries); i++) {
		char location[64];

		snprintf(location, sizeof(location), "entry %zu of \"ignore\"", i + 1);
		if (parse_entry(audit, json_array_get(entries, i), err) < 0)
			return prefix_error(location, err);
	}
	TRY(get_text(policy, "fail_on", &fail_on, err));
	return fail_on ? vitro_audit_set_fail_on(audit, fail_on, err) : 0;
}

int vitro_audit_add_policy(struct vitro_audit *audit, const char *path, struct vitro_error *err)
{
	const size_t count = audit->ignore_count;
	AUTO_BUFFER struct buffer text = { 0 };

	TRY(text_file_load("the policy", path, MAX_POLICY_SIZE, &text, err));
	if (parse_policy(audit, &text, err) == 0)
		return 0;
	audit_truncate_ignores(audit, count);
	return prefix_error(path, err);
}
