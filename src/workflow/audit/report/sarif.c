/* Renders SARIF 2.1.0, with a run for each image. Every builder returns NULL if memory ran out. */
#include <inttypes.h>

#include "base/text/ascii.h"
#include "workflow/audit/report/formats.h"
#include "json/text.h"

#define SCHEMA \
	"https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"

/* In a message, [text](target) is a link and {0} a placeholder. */
static const char *escape_message(const char *start, const char *at)
{
	static const char special[] = "[]\\{}";
	static const char *const escaped[] = { "\\[", "\\]", "\\\\", "{{", "}}" };

	(void)start;
	return is_one_of(*at, special) ? escaped[strchr(special, *at) - special] : NULL;
}

static json_t *take_string(struct page *page)
{
	json_t *string = page->has_failed ? NULL : json_text(buffer_text(&page->text));

	buffer_release(&page->text);
	return string;
}

static json_t *escaped_string(const char *text, page_escaper *escape)
{
	struct page page = { .escape = escape };

	page_text(&page, text);
	return take_string(&page);
}

static json_t *message(const char *text)
{
	return json_pack("{so}", "text", escaped_string(text, escape_message));
}

/* A colon is encoded too, so that no name can pass for a scheme. */
static void add_segments(struct page *uri, const char *path)
{
	for (size_t size; *path; path += size + (path[size] == '/')) {
		size = strcspn(path, "/");
		if (size == 0 || (size == 1 && path[0] == '.'))
			continue;
		page_put(uri, uri->text.size > 0 ? "/" : "");
		for (size_t i = 0; i < size; i++)
			page_printf(uri, is_one_of(path[i], ALPHANUMERIC "-._~") ? "%c" : "%%%02X",
				    (unsigned char)path[i]);
	}
}

/*
 * The URI follows the target's path as given: relative to vitro's working directory, or absolute.
 */
static json_t *uri_of(const json_t *report, const json_t *finding)
{
	const char *source = text_at(report, "target.source");
	struct page uri = { 0 };

	page_put(&uri, source[0] == '/' ? "file://" : "");
	add_segments(&uri, source);
	if (!is_true_at(report, "target.is_file"))
		add_segments(&uri, text_at(finding, "file"));
	page_put(&uri, uri.text.size == 0 ? "." : "");
	return take_string(&uri);
}

/*
 * A finding without a file is attributed to the target, because some SARIF viewers require a file.
 */
static json_t *location_of(const json_t *report, const json_t *finding)
{
	const json_int_t line = amount_at(finding, "line");
	json_t *location = json_pack("{s[{so}]}", "logicalLocations", "name",
				     escaped_string(text_at(finding, "subject"), NULL));
	json_t *physical;

	if (!json_is_object(member(report, "target")))
		return location;
	physical = json_pack("{s{so}}", "artifactLocation", "uri", uri_of(report, finding));
	if (line > 0)
		physical = json_with(physical, "region", json_pack("{sI}", "startLine", line));
	return json_with(location, "physicalLocation", physical);
}

static const char *level_of(const json_t *item)
{
	return severity_at(item, "severity") == SEVERITY_WARNING ? "warning" : "error";
}

/* Viewers show only the message, so it names the package too. */
static json_t *message_of(const json_t *finding)
{
	const struct phrase origin = phrase_origin(finding);

	return message(origin.text[0]
			       ? phrase_of("%s (%s)", text_at(finding, "message"), origin.text).text
			       : text_at(finding, "message"));
}

static json_t *properties_of(const json_t *finding)
{
	static const char *const names[] = { "severity", "evidence", "advice",
					     "phase",	 "script",   "added_text" };
	json_t *properties = json_object();

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (json_is_string(member(finding, names[i])))
			properties = json_with(properties, names[i],
					       escaped_string(text_at(finding, names[i]), NULL));
	if (!json_is_object(member(finding, "package")))
		return properties;
	return json_with(properties, "package",
			 escaped_string(phrase_package(member(finding, "package")).text, NULL));
}

static json_t *result_of(const json_t *report, const json_t *finding, bool is_accepted)
{
	json_t *suppressions = json_array(), *result;
	bool is_new = false;

	if (is_accepted)
		suppressions = json_with_item(
			suppressions, json_pack("{ss ss so}", "kind", "external", "status",
						"accepted", "justification",
						escaped_string(text_at(finding, "reason"), NULL)));
	result = json_pack("{ss ss so s[o] so so}", "ruleId", text_at(finding, "rule"), "level",
			   level_of(finding), "message", message_of(finding), "locations",
			   location_of(report, finding), "suppressions", suppressions, "properties",
			   properties_of(finding));
	if (!member(report, "compared") || is_accepted)
		return result;
	FOR_EACH (other, member(report, "new_findings"))
		is_new |= json_equal(other, finding);
	return json_with(result, "baselineState", json_string(is_new ? "new" : "unchanged"));
}

static json_t *results_of(const json_t *report)
{
	json_t *results = json_array();

	FOR_EACH (finding, member(report, "findings"))
		results = json_with_item(results, result_of(report, finding, false));
	FOR_EACH (finding, member(report, "accepted"))
		results = json_with_item(results, result_of(report, finding, true));
	return results;
}

static json_t *rules_of(const json_t *report)
{
	json_t *rules = json_array();

	FOR_EACH (rule, member(report, "rules")) {
		const int known = rule_find(text_at(rule, "id"), NULL);
		json_t *entry = json_pack("{ss so s{ss}}", "id", text_at(rule, "id"),
					  "shortDescription", message(text_at(rule, "summary")),
					  "defaultConfiguration", "level", level_of(rule));

		if (known >= 0)
			entry = json_with(entry, "help", message(audit_rules[known].advice));
		rules = json_with_item(rules, entry);
	}
	return rules;
}

static json_t *with_note(json_t *notes, const char *level, struct phrase text)
{
	return json_with_item(notes,
			      json_pack("{ss so}", "level", level, "message", message(text.text)));
}

/*
 * A run that observed too little is unsuccessful, even if the verdict is "fail" for another reason.
 */
static json_t *invocation_of(const json_t *report)
{
	bool is_complete = severity_at(report, "verdict") != SEVERITY_INCOMPLETE;
	json_t *notes = json_array();

	FOR_EACH (item, member(report, "rules")) {
		const uint64_t unlisted = unlisted_findings(report, item);

		if (member_equals(item, "state", "tripped") &&
		    severity_at(item, "severity") == SEVERITY_INCOMPLETE) {
			is_complete = false;
			notes = with_note(notes, "error",
					  phrase_of("%s.", text_at(item, "summary")));
		}
		if (unlisted > 0)
			notes = with_note(notes, "warning",
					  phrase_of("Findings of %s that are not listed: %" PRIu64
						    ".",
						    text_at(item, "id"), unlisted));
	}
	FOR_EACH (item, member(report, "not_covered"))
		notes = with_note(notes, "warning",
				  phrase_of("Not covered: %s: %s.", text_at(item, "what"),
					    text_at(item, "why")));
	FOR_EACH (item, member(report, "not_run"))
		notes = with_note(
			notes, "note",
			phrase_of("Not run: %s: %s.", text_at(item, "path"), text_at(item, "why")));
	return json_pack("{sb so}", "executionSuccessful", is_complete,
			 "toolExecutionNotifications", notes);
}

static json_t *run_of(const json_t *report)
{
	const char *image = text_at(report, "result.image");

	return json_pack(
		"{s{s{ss ss so}} s{so} s[o] so s{ss so ss so}}", "tool", "driver", "name", "vitro",
		"version", vitro_version(), "rules", rules_of(report), "automationDetails", "id",
		escaped_string(phrase_of("vitro-audit/%s/", image).text, NULL), "invocations",
		invocation_of(report), "results", results_of(report), "properties", "verdict",
		text_at(report, "verdict"), "image", escaped_string(image, NULL), "engine",
		text_at(report, "result.engine"), "command",
		escaped_string(phrase_argv(member(report, "result.argv")).text, NULL));
}

void render_sarif(struct page *page, const json_t *reports)
{
	json_t *runs = json_array();

	FOR_EACH (report, reports)
		runs = json_with_item(runs, run_of(report));
	render_json_line(
		page, json_pack("{ss ss so}", "$schema", SCHEMA, "version", "2.1.0", "runs", runs));
}
