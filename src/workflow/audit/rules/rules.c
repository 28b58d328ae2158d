#include "workflow/audit/rules/rules.h"

#include <string.h>

#include "base/buffer.h"
#include "data/audit/rules.ini.h"

const struct rule audit_rules[RULE_COUNT] = { DATA_RULES };

int rule_find(const char *id, struct vitro_error *err)
{
	AUTO_BUFFER struct buffer known = { 0 };

	for (int i = 0; i < RULE_COUNT; i++)
		if (strcmp(audit_rules[i].id, id) == 0)
			return i;
	for (int i = 0; i < RULE_COUNT; i++)
		if (buffer_printf(&known, "%s%s", i ? ", " : "", audit_rules[i].id) < 0)
			return error_no_memory(err);
	return with_hint(error_set(err, VITRO_E_USAGE, "there is no rule '%.80s'", id), err,
			 "the rules are %s", known.data);
}

const char *severity_name(enum severity severity)
{
	static const char *const names[] = { "pass", "warning", "incomplete", "fail" };

	return names[severity];
}

json_t *rule_to_json(enum rule_id id, size_t findings, size_t accepted, bool is_covered)
{
	const struct rule *rule = &audit_rules[id];
	const char *quiet = is_covered ? "passed" : "not_covered";

	return json_pack("{ss ss ss ss sI sI}", "id", rule->id, "severity",
			 severity_name(rule->severity), "summary", rule->summary, "state",
			 findings ? "tripped" : quiet, "findings", (json_int_t)findings, "accepted",
			 (json_int_t)accepted);
}
