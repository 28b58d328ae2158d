/* Renders JUnit XML, with a test suite for each image and a test case for each rule. */
#include <inttypes.h>
#include <string.h>

#include "workflow/audit/report/formats.h"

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

static void count_outcomes(const json_t *report, size_t counts[OUTCOME_COUNT])
{
	FOR_EACH (rule, member(report, "rules"))
		counts[outcome_of(report, rule)]++;
}

static void write_totals(struct page *page, const size_t counts[OUTCOME_COUNT], uint64_t ms)
{
	page_printf(page,
		    " tests=\"%zu\" failures=\"%zu\" errors=\"%zu\" skipped=\"%zu\""
		    " time=\"%" PRIu64 ".%03" PRIu64 "\">\n",
		    counts[PASSED] + counts[FAILED] + counts[IN_ERROR] + counts[SKIPPED],
		    counts[FAILED], counts[IN_ERROR], counts[SKIPPED], ms / 1000, ms % 1000);
}

/* CI servers interpret [[ATTACHMENT|path]] and the like in a test case's text as a directive. */
static const char *escape_junit(const char *start, const char *at)
{
	if (*at == '[' && at > start && at[-1] == '[')
		return "\\x5b";
	return escape_entities(start, at);
}

static void write_findings(struct page *page, const json_t *report, const json_t *rule)
{
	FOR_EACH (finding, member(report, "findings")) {
		const char *evidence = text_at(finding, "evidence");

		if (!is_of_rule(finding, rule))
			continue;
		page_wrap(page, "", text_at(finding, "severity"), ": ");
		if (member(finding, "file"))
			page_wrap(page, "", phrase_location(finding).text, ": ");
		page_wrap(page, "", text_at(finding, "message"), "\n");
		page_lines(page, evidence, strlen(evidence));
		page_wrap(page, "\nhint: ", text_at(finding, "advice"), "\n\n");
	}
	if (unlisted_findings(report, rule) > 0)
		page_printf(page, "and %" PRIu64 " more\n", unlisted_findings(report, rule));
}

static void write_skip(struct page *page, const json_t *report, const json_t *rule)
{
	page_put(page, "<skipped message=\"not covered");
	FOR_EACH (gap, member(report, "not_covered"))
		FOR_EACH (id, member(gap, "rules"))
			if (json_equal(id, member(rule, "id")))
				page_wrap(page, "; ", text_at(gap, "why"), "");
	page_put(page, "\"/>");
}

static void write_case(struct page *page, const json_t *report, const json_t *rule)
{
	const enum outcome outcome = outcome_of(report, rule);
	const char *element = outcome == FAILED ? "failure" : "error";

	page_wrap(page, "    <testcase classname=\"", text_at(report, "result.image"), "\"");
	page_wrap(page, " name=\"", text_at(rule, "id"), "\">");
	if (outcome == SKIPPED) {
		write_skip(page, report, rule);
	} else if (outcome != PASSED) {
		page_printf(page, "<%s", element);
		page_wrap(page, " type=\"", text_at(rule, "severity"), "\"");
		page_wrap(page, " message=\"", text_at(rule, "summary"), "\">");
		write_findings(page, report, rule);
		page_printf(page, "</%s>", element);
	} else if (member_equals(rule, "state", "tripped")) {
		page_put(page, "<system-out>");
		write_findings(page, report, rule);
		page_put(page, "</system-out>");
	}
	page_put(page, "</testcase>\n");
}

static void write_property(struct page *page, const char *name, const char *value)
{
	page_printf(page, "      <property name=\"%s\"", name);
	page_wrap(page, " value=\"", value, "\"/>\n");
}

static void write_suite(struct page *page, const json_t *report)
{
	size_t counts[OUTCOME_COUNT] = { 0 };

	count_outcomes(report, counts);
	page_wrap(page, "  <testsuite name=\"vitro audit on ", text_at(report, "result.image"),
		  "\"");
	write_totals(page, counts, count_at(report, "result.usage.wall_ms"));
	page_put(page, "    <properties>\n");
	write_property(page, "verdict", text_at(report, "verdict"));
	write_property(page, "command", phrase_argv(member(report, "result.argv")).text);
	write_property(page, "engine", text_at(report, "result.engine"));
	FOR_EACH (item, member(report, "not_covered"))
		write_property(page, "not_covered", text_at(item, "why"));
	page_put(page, "    </properties>\n");
	FOR_EACH (item, member(report, "rules"))
		write_case(page, report, item);
	page_put(page, "  </testsuite>\n");
}

void render_junit(struct page *page, const json_t *reports)
{
	size_t counts[OUTCOME_COUNT] = { 0 };
	uint64_t ms = 0;

	FOR_EACH (report, reports) {
		count_outcomes(report, counts);
		ms += count_at(report, "result.usage.wall_ms");
	}
	page->escape = escape_junit;
	page_put(page, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
		       "<testsuites name=\"vitro audit\"");
	write_totals(page, counts, ms);
	FOR_EACH (report, reports)
		write_suite(page, report);
	page_put(page, "</testsuites>\n");
}
