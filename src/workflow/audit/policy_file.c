/*
 * Reads a policy file, as schemas/audit-policy.schema.json describes it. Unknown keys are errors.
 */
#include <string.h>

#include "base/text/ascii.h"
#include "base/text/format.h"
#include "base/text/invisible.h"
#include "base/text/set_text.h"
#include "base/text/text_file.h"
#include "base/text/utf8.h"
#include "workflow/audit/audit.h"
#include "json/io.h"
#include "json/text.h"

#define MAX_POLICY_SIZE (4U << 20)
#define MAX_RULES 1000U
#define EXAMPLE \
	"{\"fail_on\": \"warning\", \"ignore\": [{\"rule\": \"stray-file\", \"glob\": \"/opt/*\"}]}"

static const char *const subject_keys[POLICY_SUBJECT_COUNT] = { "path", "command", "host" };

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

/* `known` ends with NULL. */
static int check_keys(json_t *object, const char *const *known, struct vitro_error *err)
{
	AUTO_STRLIST struct strlist keys = { 0 };
	AUTO_FREE char *listed = NULL;

	if (strlist_add_all(&keys, known) < 0 || !(listed = format_list(&keys, "\", \"")))
		return error_no_memory(err);
	for (void *at = json_object_iter(object); at; at = json_object_iter_next(object, at))
		if (!strlist_has(&keys, json_object_iter_key(at)))
			return error_set(err, VITRO_E_BAD_INPUT, "\"%.80s\" is none of \"%s\"",
					 json_object_iter_key(at), listed);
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

static int parse_ignore(struct vitro_audit *audit, json_t *entry, struct vitro_error *err)
{
	const char *rule, *glob, *reason;

	if (json_is_string(entry))
		return vitro_audit_ignore(audit, json_string_value(entry), err);
	if (!json_is_object(entry))
		return error_set(err, VITRO_E_BAD_INPUT, "it must be a string or an object");
	TRY(check_keys(entry, WORDS("rule", "glob", "reason"), err));
	TRY(get_text(entry, "rule", &rule, err));
	TRY(get_text(entry, "glob", &glob, err));
	TRY(get_text(entry, "reason", &reason, err));
	if (!rule)
		return error_set(err, VITRO_E_BAD_INPUT, "it has no \"rule\"");
	return audit_add_ignore(audit, rule, glob, reason, err);
}

/* A glob that can match nothing would pass for a rule that is kept. */
static int check_glob(enum policy_subject subject, const char *glob, struct vitro_error *err)
{
	if (!glob[0] || is_one_of(glob[0], WHITE_SPACE) ||
	    is_one_of(glob[strlen(glob) - 1], WHITE_SPACE))
		return error_set(err, VITRO_E_BAD_INPUT,
				 "\"%s\" is empty, or starts or ends with white space",
				 subject_keys[subject]);
	for (const char *at = glob; *at;) {
		uint32_t code = 0;

		at += abs(utf8_decode(at, UTF8_LONGEST, &code));
		if (is_invisible(code))
			return with_hint(error_set(err, VITRO_E_BAD_INPUT,
						   "\"%s\" has the invisible character U+%04X",
						   subject_keys[subject], code),
					 err, "write a plain space, or * to match anything");
	}
	if (subject == POLICY_HOST && strpbrk(glob, "/ "))
		return with_hint(error_set(err, VITRO_E_BAD_INPUT, "\"%.80s\" is not a host", glob),
				 err, "write it as example.com, *.example.com or example.com:8080");
	if (subject == POLICY_PATH &&
	    (glob[0] == '$' || (glob[0] == '~' && glob[1] && glob[1] != '/')))
		return with_hint(
			error_set(err, VITRO_E_BAD_INPUT, "\"%.80s\" is not expanded", glob), err,
			"write ~/ for the home directory");
	return 0;
}

static int get_subject(const json_t *entry, struct policy_rule *rule, const char **glob,
		       struct vitro_error *err)
{
	size_t count = 0;

	for (enum policy_subject i = 0; i < POLICY_SUBJECT_COUNT; i++) {
		if (!json_object_get(entry, subject_keys[i]))
			continue;
		TRY(get_text(entry, subject_keys[i], glob, err));
		rule->subject = i;
		count++;
	}
	if (count != 1 || !*glob)
		return error_set(err, VITRO_E_BAD_INPUT,
				 "it must have exactly one of \"path\", \"command\" and \"host\"");
	return check_glob(rule->subject, *glob, err);
}

static int parse_rule(struct vitro_audit *audit, json_t *entry, struct vitro_error *err)
{
	const char *glob = NULL, *severity, *reason;
	struct policy_rule *rule;

	if (!json_is_object(entry))
		return error_set(err, VITRO_E_BAD_INPUT, "it must be an object");
	if (audit->policy_rule_count == MAX_RULES)
		return error_set(err, VITRO_E_BAD_INPUT, "there are more than %u rules", MAX_RULES);
	TRY(check_keys(entry, WORDS("path", "command", "host", "severity", "reason"), err));
	TRY(get_text(entry, "severity", &severity, err));
	TRY(get_text(entry, "reason", &reason, err));
	if (severity && strcmp(severity, "fail") != 0 && strcmp(severity, "warning") != 0)
		return error_set(err, VITRO_E_BAD_INPUT,
				 "\"severity\" must be \"fail\" or \"warning\"");
	if (!(rule = ARRAY_ADD(audit->policy_rules, audit->policy_rule_count)))
		return error_no_memory(err);
	rule->is_warning = severity && strcmp(severity, "warning") == 0;
	TRY(get_subject(entry, rule, &glob, err));
	TRY(set_text(&rule->glob, glob, err));
	return set_text(&rule->reason, reason, err);
}

static int parse_list(struct vitro_audit *audit, const json_t *policy, const char *key,
		      int (*parse)(struct vitro_audit *, json_t *, struct vitro_error *),
		      struct vitro_error *err)
{
	const json_t *entries = json_object_get(policy, key);

	if (entries && !json_is_array(entries))
		return error_set(err, VITRO_E_BAD_INPUT, "\"%s\" must be an array", key);
	for (size_t i = 0; i < json_array_size(entries); i++) {
		char location[64];

		snprintf(location, sizeof(location), "entry %zu of \"%s\"", i + 1, key);
		if (parse(audit, json_array_get(entries, i), err) < 0)
			return prefix_error(location, err);
	}
	return 0;
}

static int parse_policy(struct vitro_audit *audit, const struct buffer *text,
			struct vitro_error *err)
{
	AUTO_JSON json_t *policy = NULL;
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
	TRY(check_keys(policy, WORDS("ignore", "rules", "fail_on", "$schema"), err));
	TRY(parse_list(audit, policy, "ignore", parse_ignore, err));
	TRY(parse_list(audit, policy, "rules", parse_rule, err));
	TRY(get_text(policy, "fail_on", &fail_on, err));
	return fail_on ? vitro_audit_set_fail_on(audit, fail_on, err) : 0;
}

int vitro_audit_add_policy(struct vitro_audit *audit, const char *path, struct vitro_error *err)
{
	const size_t count = audit->ignore_count, rule_count = audit->policy_rule_count;
	AUTO_BUFFER struct buffer text = { 0 };

	TRY(text_file_load("the policy", path, MAX_POLICY_SIZE, &text, err));
	if (parse_policy(audit, &text, err) == 0)
		return 0;
	audit_truncate_ignores(audit, count);
	audit_truncate_policy_rules(audit, rule_count);
	return prefix_error(path, err);
}
