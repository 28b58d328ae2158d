#include "workflow/audit/report/failed_image.h"

#include "workflow/audit/report/members.h"
#include "json/text.h"

static json_t *list_rules(void)
{
	AUTO_JSON json_t *rows = json_array();

	for (enum rule_id id = 0; id < RULE_COUNT; id++)
		if (json_array_append_new(rows,
					  rule_to_json(id, id == RULE_NOT_OBSERVED, 0, false)) < 0)
			return NULL;
	return take_pointer(&rows);
}

static json_t *explain(const json_t *failure)
{
	const struct rule *rule = &audit_rules[RULE_NOT_OBSERVED];
	const char *message = text_at(failure, "error.message");
	const char *hint = text_at(failure, "error.hint");

	return json_pack("{ss ss ss+ ss ss ss}", "rule", rule->id, "severity",
			 severity_name(rule->severity), "message",
			 "the audit could not be run: ", message, "evidence", message, "subject",
			 "commands", "advice", hint[0] ? hint : "Audit this image by itself.");
}

json_t *stand_in_report(const json_t *failure, const json_t *model)
{
	const char *why = text_at(failure, "error.message");

	return json_pack("{ss ss sO? s{ss ss sO? sO? sO?} s[o] so s[{ss ss} {ss ss}]}", "verdict",
			 severity_name(SEVERITY_INCOMPLETE), "fail_on", text_at(model, "fail_on"),
			 "target", member(model, "target"), "result", "image",
			 text_at(failure, "image"), "outcome", "no result", "argv",
			 member(model, "result.argv"), "engine", member(model, "result.engine"),
			 "network", member(model, "result.network"), "findings", explain(failure),
			 "rules", list_rules(), "not_covered", "what", "commands", "why", why,
			 "what", "files", "why", why);
}
