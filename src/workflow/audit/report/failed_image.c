#include "workflow/audit/report/failed_image.h"

#include "workflow/audit/report/query.h"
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

static json_t *failure_finding(const json_t *failure)
{
	const struct rule *rule = &audit_rules[RULE_NOT_OBSERVED];
	const char *message = text_at(failure, "error.message");
	const char *hint = text_at(failure, "error.hint");

	return json_pack("{ss ss ss+ ss ss ss}", "rule", rule->id, "severity",
			 severity_name(rule->severity), "message",
			 "the audit could not be run: ", message, "evidence", message, "subject",
			 "commands", "advice", hint[0] ? hint : "Audit this image by itself.");
}

json_t *failed_image_report(const json_t *failure, const json_t *reference)
{
	const char *why = text_at(failure, "error.message");

	return json_pack(
		"{ss ss sO? s{ss ss sO? sO? sO?} s[o] so s[{ss ss} {ss ss}]}", "verdict",
		severity_name(SEVERITY_INCOMPLETE), "fail_on", text_at(reference, "fail_on"),
		"target", member(reference, "target"), "result", "image", text_at(failure, "image"),
		"outcome", "no result", "argv", member(reference, "result.argv"), "engine",
		member(reference, "result.engine"), "network", member(reference, "result.network"),
		"findings", failure_finding(failure), "rules", list_rules(), "not_covered", "what",
		"commands", "why", why, "what", "files", "why", why);
}
