#include "workflow/audit/report/query.h"

#include "json/text.h"

enum severity severity_at(const json_t *object, const char *path)
{
	for (enum severity severity = SEVERITY_PASS; severity <= SEVERITY_FAIL; severity++)
		if (member_equals(object, path, severity_name(severity)))
			return severity;
	return SEVERITY_INCOMPLETE;
}

enum severity worst_verdict(const json_t *reports)
{
	enum severity worst = SEVERITY_PASS;

	FOR_EACH (report, reports)
		if (severity_at(report, "verdict") > worst)
			worst = severity_at(report, "verdict");
	return worst;
}

uint64_t omitted_from(const json_t *report, const char *list)
{
	return count_at(member(report, "omitted"), list);
}

uint64_t total_of(const json_t *report, const char *list)
{
	return json_array_size(member(report, list)) + omitted_from(report, list);
}

/* Packaged files are the first to be omitted, so if one is listed, no other file is missing. */
json_t *select_changes(const json_t *report, bool is_packaged)
{
	json_t *rows = json_array();
	bool lists_packaged = false;

	FOR_EACH (change, member(report, "changes")) {
		lists_packaged |= is_true_at(change, "packaged");
		if (is_true_at(change, "packaged") == is_packaged)
			rows = json_with_item(rows, json_incref((json_t *)change));
	}
	return json_pack(
		"{so s{sI}}", "changes", rows, "omitted", "changes",
		(json_int_t)(lists_packaged == is_packaged ? omitted_from(report, "changes") : 0));
}

const json_t *rule_in(const json_t *report, const char *id)
{
	FOR_EACH (rule, member(report, "rules"))
		if (member_equals(rule, "id", id))
			return rule;
	return NULL;
}

bool is_of_rule(const json_t *item, const json_t *rule)
{
	return member_equals(item, "rule", text_at(rule, "id"));
}

uint64_t unlisted_findings(const json_t *report, const json_t *rule)
{
	uint64_t count = count_at(rule, "findings");

	FOR_EACH (finding, member(report, "findings"))
		count -= count > 0 && is_of_rule(finding, rule);
	return count;
}
