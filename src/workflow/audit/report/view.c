#include "workflow/audit/report/view.h"

#include <string.h>

#include "workflow/audit/report/comparison.h"
#include "json/object.h"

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

	return json_object_of((const struct json_member[]){
		{ "severity", json_string(text_at(finding, "severity")) },
		{ "message", json_string(message) },
		{ "location", json_string(phrase_location(finding).text) },
		{ "origin", json_string(phrase_origin(finding).text) },
		{ "added_text", json_string(text_at(finding, "added_text")) },
		{ "evidence", json_string(evidence) },
		{ "message_has_evidence", json_boolean(strstr(message, evidence) != NULL) },
		{ "advice", json_string(text_at(finding, "advice")) },
		{ "has_standard_advice",
		  json_boolean(member_equals(finding, "advice", standard_advice)) },
		{ 0 },
	});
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

	FOR_EACH (finding, member(report, "findings")) {
		json_t **list = json_array_size(first) < max_findings ? &first : &later;

		if (is_of_rule(finding, rule))
			*list = json_with_item(*list, view_of_finding(finding, standard->advice));
	}
	const json_int_t more = excess(count_at(rule, "findings"), json_array_size(first));

	return json_object_of((const struct json_member[]){
		{ "id", json_string(text_at(rule, "id")) },
		{ "summary", json_string(text_at(rule, "summary")) },
		{ "severity", view_of_severity(severity_at(rule, "severity")) },
		{ "state", view_of_state(rule) },
		{ "is_tripped", json_boolean(member_equals(rule, "state", "tripped")) },
		{ "common_advice", json_string(common_advice(report, rule)) },
		{ "standard_summary", json_string(standard->summary) },
		{ "standard_advice", json_string(standard->advice) },
		{ "findings", first },
		{ "later_findings", later },
		{ "more", json_integer(more) },
		{ "unlisted", json_integer((json_int_t)unlisted_findings(report, rule)) },
		{ 0 },
	});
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
	return json_object_of((const struct json_member[]){
		{ "title", json_string(listing->title) },
		{ "total", json_integer((json_int_t)total) },
		{ "more", json_integer(excess(total, json_array_size(rows))) },
		{ "is_short", json_boolean(total <= MAX_OPEN_ROWS) },
		{ "headings", headings },
		{ "rows", rows },
		{ 0 },
	});
}

static json_t *view_of_comparison(const json_t *report, size_t max_rows)
{
	AUTO_JSON json_t *differences = list_differences(report);

	if (!member(report, "compared"))
		return json_null();
	return json_pack("{ss ss so}", "heading", comparison_title(report).text, "old",
			 phrase_package(member(report, "compared.old")).text, "listing",
			 differences ? view_of_listing(differences, &differences_listing, max_rows)
				     : NULL);
}

static json_t *view_of_report(const json_t *report, size_t number,
			      const struct view_options *options)
{
	json_t *rules = json_array(), *gaps = json_array(), *listings = json_array();

	FOR_EACH (rule, member(report, "rules"))
		rules = json_with_item(rules, view_of_rule(report, rule, options->max_findings));
	FOR_EACH (gap, member(report, "not_covered"))
		gaps = json_with_item(gaps, json_pack("{ss ss}", "what", text_at(gap, "what"),
						      "why", text_at(gap, "why")));
	for (const struct listing *listing = report_listings; listing->key; listing++)
		listings = json_with_item(listings,
					  view_of_listing(report, listing, options->max_rows));
	return json_object_of((const struct json_member[]){
		{ "number", json_integer((json_int_t)number) },
		{ "verdict", view_of_severity(severity_at(report, "verdict")) },
		{ "summary", json_string(phrase_summary(report).text) },
		{ "command", json_string(phrase_argv(member(report, "result.argv")).text) },
		{ "target", json_string(text_at(report, "target.source")) },
		{ "image", json_string(text_at(report, "result.image")) },
		{ "engine", json_string(text_at(report, "result.engine")) },
		{ "network", json_string(text_at(report, "result.network.mode")) },
		{ "has_findings", json_boolean(json_array_size(member(report, "findings")) > 0) },
		{ "rules", rules },
		{ "package", json_string(phrase_package(member(report, "package")).text) },
		{ "comparison", view_of_comparison(report, options->max_rows) },
		{ "scripts", view_of_listing(report, &scripts_listing, options->max_rows) },
		{ "not_run", view_of_listing(report, &not_run_listing, options->max_rows) },
		{ "gaps", gaps },
		{ "listings", listings },
		{ 0 },
	});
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

	FOR_EACH (report, reports) {
		json_t *view = view_of_report(report, report_at + 1, options);

		if (json_array_append_new(views, view) < 0 ||
		    json_object_update_new(view, options->extend(report)) < 0)
			return NULL;
	}
	return json_object_of((const struct json_member[]){
		{ "is_matrix", json_boolean(is_matrix) },
		{ "verdict", view_of_severity(worst_verdict(reports)) },
		{ "summary", json_string(summary.text) },
		{ "figures", view_of_figures(reports) },
		{ "rule_states", view_of_rule_states(reports) },
		{ "first", json_incref(json_array_get(views, 0)) },
		{ "reports", json_incref(views) },
		{ 0 },
	});
}
