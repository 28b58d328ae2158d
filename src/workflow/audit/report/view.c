#include "workflow/audit/report/view.h"

#include <string.h>

enum { MAX_OPEN_ROWS = 25 };

static json_int_t excess(uint64_t total, size_t shown)
{
	return total > shown ? (json_int_t)(total - shown) : 0;
}

static json_t *view_of_severity(enum severity severity)
{
	return json_pack("{ss ss s{sb}}", "name", severity_name(severity), "title",
			 verdict_title(severity), "is", severity_name(severity), true);
}

/* Returns the advice that all of the rule's findings share, or "". */
static const char *common_advice(const json_t *report, const json_t *rule)
{
	const char *advice = NULL;

	FOR_EACH (finding, member(report, "findings")) {
		if (!is_of_rule(finding, rule))
			continue;
		if (advice && !member_equals(finding, "advice", advice))
			return "";
		advice = text_at(finding, "advice");
	}
	return advice ? advice : "";
}

static json_t *view_of_finding(const json_t *finding, const char *standard_advice)
{
	const char *message = text_at(finding, "message"), *evidence = text_at(finding, "evidence");

	return json_pack("{ss ss ss ss sb ss sb}", "severity", text_at(finding, "severity"),
			 "message", message, "location", phrase_location(finding).text, "evidence",
			 evidence, "message_has_evidence", strstr(message, evidence) != NULL,
			 "advice", text_at(finding, "advice"), "has_standard_advice",
			 member_equals(finding, "advice", standard_advice));
}

static json_t *view_of_state(const json_t *rule)
{
	const char *class = member_equals(rule, "state", "passed") ? "pass" : "unseen";

	if (member_equals(rule, "state", "tripped"))
		class = severity_name(severity_at(rule, "severity"));
	return json_pack("{ss ss}", "text", phrase_rule_state(rule).text, "class", class);
}

json_t *view_of_rule(const json_t *report, const json_t *rule, size_t max_findings)
{
	const int id = rule_find(text_at(rule, "id"), NULL);
	const struct rule *standard =
		id < 0 ? &(struct rule){ .summary = "", .advice = "" } : &audit_rules[id];
	json_t *first = json_array(), *later = json_array();
	json_t *view = json_pack("{ss ss so so sb ss s{ss ss}}", "id", text_at(rule, "id"),
				 "summary", text_at(rule, "summary"), "severity",
				 view_of_severity(severity_at(rule, "severity")), "state",
				 view_of_state(rule), "is_tripped",
				 member_equals(rule, "state", "tripped"), "common_advice",
				 common_advice(report, rule), "standard", "summary",
				 standard->summary, "advice", standard->advice);

	FOR_EACH (finding, member(report, "findings")) {
		json_t **list = json_array_size(first) < max_findings ? &first : &later;

		if (is_of_rule(finding, rule))
			*list = json_with_item(*list, view_of_finding(finding, standard->advice));
	}
	view = json_with(view, "more",
			 json_integer(excess(count_at(rule, "findings"), json_array_size(first))));
	view = json_with(view, "unlisted",
			 json_integer((json_int_t)unlisted_findings(report, rule)));
	return json_with(json_with(view, "findings", first), "later_findings", later);
}

static json_t *view_of_row(const json_t *report, const json_t *row, const struct column *columns)
{
	json_t *cells = json_array();

	for (const struct column *column = columns; column->heading; column++)
		cells = json_with_item(
			cells, json_pack("{ss sb}", "text", listing_cell(report, row, column).text,
					 "is_warning", json_is_false(member(row, column->key))));
	return cells;
}

json_t *view_of_listing(const json_t *report, const struct listing *listing, size_t max_rows)
{
	const uint64_t total = total_of(report, listing->key);
	json_t *headings = json_array(), *rows = json_array();

	for (const struct column *column = listing->columns; column->heading; column++)
		headings = json_with_item(headings, json_string(column->heading));
	FOR_EACH (row, member(report, listing->key))
		if (row_at < max_rows)
			rows = json_with_item(rows, view_of_row(report, row, listing->columns));
	return json_pack("{ss sI sI sb so so}", "title", listing->title, "total", (json_int_t)total,
			 "more", excess(total, json_array_size(rows)), "is_short",
			 total <= MAX_OPEN_ROWS, "headings", headings, "rows", rows);
}

static json_t *view_of_report(const json_t *report, size_t number,
			      const struct view_options *options)
{
	json_t *rules = json_array(), *gaps = json_array(), *listings = json_array();
	AUTO_JSON json_t *view = json_pack(
		"{sI so ss ss ss ss ss ss sb}", "number", (json_int_t)number, "verdict",
		view_of_severity(severity_at(report, "verdict")), "summary",
		phrase_summary(report).text, "command",
		phrase_argv(member(report, "result.argv")).text, "target",
		text_at(report, "target.source"), "image", text_at(report, "result.image"),
		"engine", text_at(report, "result.engine"), "network",
		text_at(report, "result.network.mode"), "has_findings",
		json_array_size(member(report, "findings")) > 0);

	FOR_EACH (rule, member(report, "rules"))
		rules = json_with_item(rules, view_of_rule(report, rule, options->max_findings));
	FOR_EACH (gap, member(report, "not_covered"))
		gaps = json_with_item(gaps, json_pack("{ss ss}", "what", text_at(gap, "what"),
						      "why", text_at(gap, "why")));
	for (const struct listing *listing = report_listings; listing->key; listing++)
		listings = json_with_item(listings,
					  view_of_listing(report, listing, options->max_rows));
	if (json_object_update_new(view, json_pack("{so so so}", "rules", rules, "gaps", gaps,
						   "listings", listings)) < 0 ||
	    json_object_update_new(view, options->extend(report)) < 0)
		return NULL;
	return take_pointer(&view);
}

/* This and the next give the rows of a table that has a column for each report. */
static json_t *view_of_figures(const json_t *reports)
{
	json_t *rows = json_array();

	for (int i = 0; i < FIGURE_COUNT; i++) {
		json_t *values = json_array();

		FOR_EACH (report, reports)
			values = json_with_item(values,
						json_string(report_figures[i].value(report).text));
		rows = json_with_item(rows, json_pack("{ss so}", "label", report_figures[i].label,
						      "values", values));
	}
	return rows;
}

/* It leaves out the rules that passed in every report. */
static json_t *view_of_rule_states(const json_t *reports)
{
	json_t *rows = json_array();

	FOR_EACH (rule, member(json_array_get(reports, 0), "rules")) {
		const char *id = text_at(rule, "id");
		json_t *states = json_array();
		bool has_passed = true;

		FOR_EACH (report, reports) {
			has_passed &= member_equals(rule_in(report, id), "state", "passed");
			states = json_with_item(states, view_of_state(rule_in(report, id)));
		}
		if (has_passed)
			json_decref(states);
		else
			rows = json_with_item(rows,
					      json_pack("{ss so}", "id", id, "states", states));
	}
	return rows;
}

json_t *view_of_reports(const json_t *reports, const struct view_options *options)
{
	const bool is_matrix = json_array_size(reports) > 1;
	const struct phrase summary = is_matrix ? phrase_matrix_summary(reports)
						: phrase_summary(json_array_get(reports, 0));
	AUTO_JSON json_t *views = json_array();

	FOR_EACH (report, reports)
		views = json_with_item(views, view_of_report(report, report_at + 1, options));
	return json_pack("{sb so ss so so sO sO}", "is_matrix", is_matrix, "verdict",
			 view_of_severity(worst_verdict(reports)), "summary", summary.text,
			 "figures", view_of_figures(reports), "rule_states",
			 view_of_rule_states(reports), "first", json_array_get(views, 0), "reports",
			 views);
}
