/* Renders data/audit/junit_report.xml. */
#include <inttypes.h>

#include "data/audit/junit_report.xml.h"
#include "workflow/audit/report/formats.h"
#include "workflow/audit/report/view.h"

enum outcome { PASSED, FAILED, IN_ERROR, SKIPPED, OUTCOME_COUNT };

static enum outcome outcome_of(const json_t *report, const json_t *rule)
{
	const enum severity severity = severity_at(rule, "severity");

	if (!member_equals(rule, "state", "tripped"))
		return member_equals(rule, "state", "passed") ? PASSED : SKIPPED;
	if (severity == SEVERITY_INCOMPLETE)
		return IN_ERROR;
	return severity == SEVERITY_FAIL || member_equals(report, "fail_on", "warning") ? FAILED
											: PASSED;
}

static json_t *view_of_totals(const json_t *reports)
{
	json_int_t counts[OUTCOME_COUNT] = { 0 }, tests = 0;
	uint64_t ms = 0;

	FOR_EACH (report, reports) {
		FOR_EACH (rule, member(report, "rules"))
			counts[outcome_of(report, rule)]++;
		tests += (json_int_t)json_array_size(member(report, "rules"));
		ms += count_at(report, "result.usage.wall_ms");
	}
	return json_pack("{sI sI sI sI so}", "tests", tests, "failures", counts[FAILED], "errors",
			 counts[IN_ERROR], "skipped", counts[SKIPPED], "time",
			 json_sprintf("%" PRIu64 ".%03" PRIu64, ms / 1000, ms % 1000));
}

/* CI servers interpret [[ATTACHMENT|path]] and the like in a test case's text as a directive. */
static const char *escape_junit(const char *start, const char *at)
{
	if (*at == '[' && at > start && at[-1] == '[')
		return "\\x5b";
	return escape_entities(start, at);
}

static json_t *view_of_case(const json_t *report, const json_t *rule)
{
	static const char *const names[] = { "passed", "failed", "in_error", "skipped" };
	json_t *view = view_of_rule(report, rule, SIZE_MAX), *reasons = json_array();

	FOR_EACH (gap, member(report, "not_covered"))
		FOR_EACH (id, member(gap, "rules"))
			if (json_equal(id, member(rule, "id")))
				reasons = json_with_item(reasons, json_string(text_at(gap, "why")));
	view = json_with(view, "outcome", json_pack("{sb}", names[outcome_of(report, rule)], true));
	return json_with(view, "skip_reasons", reasons);
}

static json_t *extend_view(const json_t *report)
{
	AUTO_JSON json_t *alone = json_pack("[O]", report);
	json_t *cases = json_array();

	FOR_EACH (rule, member(report, "rules"))
		cases = json_with_item(cases, view_of_case(report, rule));
	return json_pack("{so so}", "totals", alone ? view_of_totals(alone) : NULL, "cases", cases);
}

void render_junit(struct page *page, const json_t *reports)
{
	json_t *view = view_of_reports(reports, &(struct view_options){ .extend = extend_view });

	page->escape = escape_junit;
	template_render(page, DATA_JUNIT_REPORT, NULL,
			json_with(view, "totals", view_of_totals(reports)));
}
