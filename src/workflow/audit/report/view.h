/*
 * Prepares reports for the templates in data/audit: it words and counts what they show, so that a
 * template only arranges it. Every function returns NULL if memory ran out.
 */
#pragma once

#include "markup/template.h"
#include "workflow/audit/report/listings.h"
#include "json/text.h"

struct view_options {
	size_t max_findings; /* of a rule; the others are its "later_findings" */
	size_t max_rows;     /* of a listing */
	/* Returns the members that only this format needs for a report. */
	json_t *(*extend)(const json_t *report);
};

json_t *view_of_reports(const json_t *reports, const struct view_options *options);
json_t *view_of_rule(const json_t *report, const json_t *rule, size_t max_findings);
json_t *view_of_listing(const json_t *report, const struct listing *listing, size_t max_rows);
