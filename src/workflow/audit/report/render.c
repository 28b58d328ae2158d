/* Parses audit reports and passes them to the renderer of the chosen format. */
#include <string.h>

#include "workflow/audit/report/formats.h"
#include "json/io.h"
#include "json/text.h"

/* This is far above the real number of rules. It bounds the work done for each finding. */
enum { RULES_MAX = 256 };

void render_json_line(struct page *page, json_t *value)
{
	AUTO_FREE char *line = json_line(value);

	page->has_failed |= !line;
	page_put(page, line ? line : "");
	page_put(page, "\n");
}

static void render_json(struct page *page, const json_t *reports)
{
	for (size_t i = 0; i < json_array_size(reports); i++)
		render_json_line(page, json_incref(json_array_get(reports, i)));
}

static const struct format {
	const char *name;
	void (*render)(struct page *page, const json_t *reports);
} formats[] = {
	{ "html", render_html },
	{ "md", render_markdown },
	{ "json", render_json },
	{ "sarif", render_sarif },
	{ "junit", render_junit },
	{ "text", render_summary },
	{ "ansi", render_coloured_summary },
};

static const struct format *find_format(const char *name)
{
	for (size_t i = 0; name && i < ARRAY_SIZE(formats); i++)
		if (strcmp(formats[i].name, name) == 0)
			return &formats[i];
	return NULL;
}

static bool is_failure(const json_t *report)
{
	return member_equals(report, "schema", "vitro.error/1") && text_at(report, "image")[0];
}

static int add_report(json_t *reports, const char *text, struct vitro_error *err)
{
	const size_t number = json_array_size(reports) + 1;
	json_error_t problem;
	AUTO_JSON json_t *report = json_read(text, strlen(text), JSON_ALLOW_NUL, &problem);
	const bool lacks_memory = !report && errno == ENOMEM;
	const size_t rules = json_array_size(member(report, "rules"));

	if (lacks_memory)
		return error_no_memory(err);
	if (!report)
		return error_set(err, VITRO_E_BAD_INPUT, "cannot read report %zu: %s", number,
				 problem.text);
	if (!is_failure(report) &&
	    (!member_equals(report, "schema", "vitro.audit/1") || !text_at(report, "verdict")[0] ||
	     rules == 0 || rules > RULES_MAX))
		return error_set(err, VITRO_E_BAD_INPUT, "report %zu is not a vitro.audit/1 report",
				 number);
	return json_array_append(reports, report) == 0 ? 0 : error_no_memory(err);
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

/*
 * Returns a report in which nothing is covered, so that every format shows the failure. `reference`
 * is another image's report.
 */
static json_t *failed_image_report(const json_t *failure, const json_t *reference)
{
	const char *why = text_at(failure, "error.message");
	json_t *rules = json_array();

	for (enum rule_id id = 0; id < RULE_COUNT; id++)
		rules = json_with_item(rules, rule_to_json(id, id == RULE_NOT_OBSERVED, 0, false));
	return json_pack(
		"{ss ss sO? s{ss ss sO? sO? sO?} s[o] so s[{ss ss} {ss ss}]}", "verdict",
		severity_name(SEVERITY_INCOMPLETE), "fail_on", text_at(reference, "fail_on"),
		"target", member(reference, "target"), "result", "image", text_at(failure, "image"),
		"outcome", "no result", "argv", member(reference, "result.argv"), "engine",
		member(reference, "result.engine"), "network", member(reference, "result.network"),
		"findings", failure_finding(failure), "rules", rules, "not_covered", "what",
		"commands", "why", why, "what", "files", "why", why);
}

static int replace_failures(json_t *reports, struct vitro_error *err)
{
	const size_t count = json_array_size(reports);
	size_t reference = 0;

	while (reference < count && is_failure(json_array_get(reports, reference)))
		reference++;
	if (reference == count)
		return error_set(err, VITRO_E_BAD_INPUT, "none of the images was audited");
	for (size_t i = 0; i < count; i++)
		if (is_failure(json_array_get(reports, i)) &&
		    json_array_set_new(reports, i,
				       failed_image_report(json_array_get(reports, i),
							   json_array_get(reports, reference))) < 0)
			return error_no_memory(err);
	return 0;
}

int vitro_audit_render(const char *const *reports, size_t count, const char *format, char **text,
		       struct vitro_error *err)
{
	const struct format *chosen = find_format(format);
	AUTO_JSON json_t *parsed = json_array();
	struct page page = { 0 };

	*text = NULL;
	if (!chosen)
		return with_hint(error_set(err, VITRO_E_USAGE, "there is no report format '%.80s'",
					   format ? format : ""),
				 err,
				 "the formats are html, md, json, sarif, junit, text and ansi");
	if (count == 0)
		return error_set(err, VITRO_E_USAGE, "there is no report to render");
	for (size_t i = 0; i < count; i++)
		TRY(add_report(parsed, reports[i], err));
	if (chosen->render != render_json)
		TRY(replace_failures(parsed, err));
	chosen->render(&page, parsed);
	if (page.has_failed) {
		buffer_release(&page.text);
		return error_no_memory(err);
	}
	*text = page.text.data;
	return 0;
}
