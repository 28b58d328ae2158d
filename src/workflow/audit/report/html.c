/*
 * Renders a report as one HTML page with no external resources or scripts. Collapsible parts are
 * <details> elements.
 */
#include "workflow/audit/report/html.h"

#include <inttypes.h>
#include <string.h>

#include "base/text/utf8.h"
#include "data/audit/report_head.html.h"
#include "data/audit/report_style.css.h"
#include "workflow/audit/report/listings.h"

enum { VISIBLE_FINDINGS = 3, MAX_OPEN_TABLE_ROWS = 25, OUTPUT_MAX = 256 << 10 };

static void write_head(struct page *page, const json_t *reports)
{
	/* The Content-Security-Policy allows only the style sheet with this digest. */
	page_printf(page, DATA_REPORT_HEAD, DATA_REPORT_STYLE_SHA256,
		    verdict_title(worst_verdict(reports)), DATA_REPORT_STYLE);
}

static void write_setting(struct page *page, const char *label, const char *value)
{
	if (!value[0])
		return;
	page_printf(page, "<span>%s ", label);
	page_wrap(page, "<code>", value, "</code></span>");
}

static void write_figures(struct page *page, const json_t *report)
{
	page_put(page, "<dl class=\"figures\">");
	for (int i = 0; i < FIGURE_COUNT; i++) {
		page_printf(page, "<div><dt>%s</dt>", report_figures[i].label);
		page_wrap(page, "<dd>", report_figures[i].value(report).text, "</dd></div>");
	}
	page_put(page, "</dl>\n");
}

static void write_verdict(struct page *page, const json_t *reports)
{
	static const char *const signs[] = { "M7 12.5l3.5 3.5L17 9", "M12 7v6m0 4v.01",
					     "M7 12h.01M12 12h.01M17 12h.01", "M8 8l8 8m0-8l-8 8" };
	const enum severity verdict = worst_verdict(reports);
	const bool is_matrix = json_array_size(reports) > 1;
	const json_t *report = json_array_get(reports, 0);

	page_printf(page,
		    "<header class=\"card %s\"><div class=\"verdict\">"
		    "<svg viewBox=\"0 0 24 24\" aria-hidden=\"true\"><path d=\"%s\"/></svg>"
		    "<div><h1>%s</h1><p>%s</p></div><b>vitro audit</b></div>\n",
		    severity_name(verdict), signs[verdict], verdict_title(verdict),
		    (is_matrix ? phrase_matrix_summary(reports) : phrase_summary(report)).text);
	page_put(page, "<p class=\"settings\">");
	write_setting(page, "Command", phrase_argv(member(report, "result.argv")).text);
	write_setting(page, "Target", text_at(report, "target.source"));
	write_setting(page, "Image", is_matrix ? "" : text_at(report, "result.image"));
	write_setting(page, "Engine", text_at(report, "result.engine"));
	write_setting(page, "Network", text_at(report, "result.network.mode"));
	page_put(page, "</p>\n");
	if (!is_matrix)
		write_figures(page, report);
	page_put(page, "</header>\n");
}

static void write_badge(struct page *page, enum severity severity)
{
	page_printf(page, "<span class=\"badge %s\">%s</span>", severity_name(severity),
		    verdict_title(severity));
}

static void write_rule_state(struct page *page, const json_t *rule)
{
	const char *class = member_equals(rule, "state", "passed") ? "pass" : "unseen";

	if (member_equals(rule, "state", "tripped"))
		class = severity_name(severity_at(rule, "severity"));
	page_printf(page, "<td class=\"state %s\">%s</td>", class, phrase_rule_state(rule).text);
}

static void write_matrix(struct page *page, const json_t *reports)
{
	page_put(page, "<div class=\"card scroll\"><table class=\"matrix\">\n<tr><td>");
	FOR_EACH (report, reports) {
		page_printf(page, "<th><a href=\"#image-%zu\">", report_at + 1);
		page_wrap(page, "<code>", text_at(report, "result.image"), "</code></a></th>");
	}
	page_put(page, "\n<tr><th>Verdict</th>");
	FOR_EACH (report, reports) {
		page_put(page, "<td>");
		write_badge(page, severity_at(report, "verdict"));
	}
	for (int i = 0; i < FIGURE_COUNT; i++) {
		page_printf(page, "\n<tr><th>%s</th>", report_figures[i].label);
		FOR_EACH (report, reports)
			page_wrap(page, "<td>", report_figures[i].value(report).text, "</td>");
	}
	FOR_EACH (rule, member(json_array_get(reports, 0), "rules")) {
		if (!is_noteworthy(reports, text_at(rule, "id")))
			continue;
		page_wrap(page, "\n<tr><th><code>", text_at(rule, "id"), "</code></th>");
		FOR_EACH (report, reports)
			write_rule_state(page, rule_in(report, text_at(rule, "id")));
	}
	page_put(page, "\n</table></div>\n");
}

static void write_omitted_count(struct page *page, uint64_t count)
{
	if (count > 0)
		page_printf(page, "<p class=\"note\">%" PRIu64 " more not listed.</p>", count);
}

static void write_finding(struct page *page, const json_t *finding, const char *common_advice)
{
	const char *evidence = text_at(finding, "evidence");

	page_wrap(page, "<div class=\"finding\"><p><bdi>", text_at(finding, "message"), "</bdi>");
	if (member(finding, "file"))
		page_wrap(page, " <code class=\"place\">", phrase_location(finding).text,
			  "</code>");
	page_put(page, "</p>");
	if (!strstr(text_at(finding, "message"), evidence)) {
		page_put(page, "<pre>\n");
		page_lines(page, evidence, strlen(evidence));
		page_put(page, "</pre>");
	}
	if (!member_equals(finding, "advice", common_advice))
		page_wrap(page, "<p class=\"advice\">", text_at(finding, "advice"), "</p>");
	page_put(page, "</div>\n");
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

static void write_rule(struct page *page, const json_t *report, const json_t *rule)
{
	const enum severity severity = severity_at(rule, "severity");
	const char *advice = common_advice(report, rule);
	uint64_t shown = 0;

	page_printf(page, "<article class=\"card rule %s\"><h3>", severity_name(severity));
	write_badge(page, severity);
	page_wrap(page, "<span>", text_at(rule, "summary"), "</span>");
	page_wrap(page, "<code>", text_at(rule, "id"), "</code></h3>\n");
	FOR_EACH (finding, member(report, "findings")) {
		if (!is_of_rule(finding, rule))
			continue;
		if (shown++ == VISIBLE_FINDINGS)
			page_printf(page, "<details><summary>%" PRIu64 " more</summary>",
				    count_at(rule, "findings") - VISIBLE_FINDINGS);
		write_finding(page, finding, advice);
	}
	write_omitted_count(page, unlisted_findings(report, rule));
	page_put(page, shown > VISIBLE_FINDINGS ? "</details>" : "");
	if (advice[0])
		page_wrap(page, "<p class=\"advice\">", advice, "</p>");
	page_put(page, "</article>\n");
}

static void write_findings(struct page *page, const json_t *report)
{
	if (json_array_size(member(report, "findings")) > 0)
		page_put(page, "<h2>Findings</h2>\n");
	FOR_EACH (item, member(report, "rules"))
		if (member_equals(item, "state", "tripped"))
			write_rule(page, report, item);
	if (json_array_size(member(report, "not_covered")) == 0)
		return;
	page_put(page, "<h2>Not covered</h2>\n<dl class=\"card gaps\">");
	FOR_EACH (item, member(report, "not_covered")) {
		page_wrap(page, "<dt><code>", text_at(item, "what"), "</code></dt>");
		page_wrap(page, "<dd>", text_at(item, "why"), "</dd>\n");
	}
	page_put(page, "</dl>\n");
}

static void open_panel(struct page *page, const char *title, const char *size, bool is_open)
{
	page_printf(page,
		    "<details class=\"card panel\"%s><summary>%s <small>%s</small></summary>"
		    "<div class=\"scroll\">\n",
		    is_open ? " open" : "", title, size);
}

static void close_panel(struct page *page, uint64_t omitted)
{
	write_omitted_count(page, omitted);
	page_put(page, "</div></details>\n");
}

/* An empty list gets no panel, and its title is added to `empty`. */
static bool open_list(struct page *page, const json_t *report, const char *key, const char *title,
		      struct phrase *empty)
{
	const uint64_t total = total_of(report, key);
	const bool is_tree = strcmp(key, "commands") == 0 || strcmp(key, "changes") == 0;

	if (total > 0)
		open_panel(page, title, phrase_of("%" PRIu64, total).text,
			   is_tree || total <= MAX_OPEN_TABLE_ROWS);
	else
		phrase_add(empty, "%s%s", empty->text[0] ? " · " : "", title);
	return total > 0;
}

static void write_table(struct page *page, const json_t *report, const struct listing *listing)
{
	page_put(page, "<table class=\"list\"><tr>");
	for (const struct column *column = listing->columns; column->heading; column++)
		page_printf(page, "<th>%s", column->heading);
	FOR_EACH (row, member(report, listing->key)) {
		page_put(page, "\n<tr>");
		for (const struct column *column = listing->columns; column->heading; column++)
			page_wrap(page,
				  json_is_false(member(row, column->key))
					  ? "<td class=\"state warning\">"
					  : "<td>",
				  listing_cell(report, row, column).text, "");
	}
	page_put(page, "\n</table>");
}

static void write_output(struct page *page, const json_t *result, const char *stream)
{
	const char *text = text_at(result, stream);
	const size_t size = json_string_length(member(result, stream));
	const int64_t written = amount_at(result, phrase_of("%s_bytes", stream).text);
	size_t start = size > OUTPUT_MAX ? size - OUTPUT_MAX : 0;

	if (size == 0 && written <= 0)
		return;
	start = utf8_round_up(text, size, start);
	open_panel(page, phrase_of("Output on %s", stream).text, phrase_size(written).text, true);
	if (start > 0)
		page_put(page, "<p class=\"note\">Only its end is shown.</p>");
	if (json_is_true(member(result, phrase_of("%s_truncated", stream).text)))
		page_put(page, "<p class=\"note\">Its middle was not kept: see --max-output.</p>");
	if (size == 0)
		page_put(page, "<p class=\"note\">It was not captured.</p>");
	page_put(page, "<pre class=\"output\">\n");
	page_lines(page, text + start, size - start);
	page_put(page, "</pre>");
	close_panel(page, 0);
}

static void write_all_rules(struct page *page, const json_t *report)
{
	const json_t *rules = member(report, "rules");

	open_panel(page, "Rules", phrase_of("%zu", json_array_size(rules)).text, false);
	page_put(page, "<table>");
	FOR_EACH (rule, rules) {
		page_wrap(page, "\n<tr><th><code>", text_at(rule, "id"), "</code></th>");
		write_rule_state(page, rule);
		page_wrap(page, "<td>", text_at(rule, "summary"), "</td>");
	}
	page_put(page, "</table>");
	close_panel(page, 0);
}

static void write_details(struct page *page, const json_t *report)
{
	struct phrase empty = { "" };

	write_findings(page, report);
	page_put(page, "<h2>What it did</h2>\n");
	html_charts(page, report);
	if (open_list(page, report, "commands", "Commands", &empty)) {
		html_process_tree(page, report);
		close_panel(page, omitted_from(report, "commands"));
	}
	if (open_list(page, report, "changes", "Changed files", &empty)) {
		html_file_tree(page, report);
		close_panel(page, omitted_from(report, "changes"));
	}
	for (const struct listing *listing = report_listings; listing->key; listing++) {
		if (!open_list(page, report, listing->key, listing->title, &empty))
			continue;
		write_table(page, report, listing);
		close_panel(page, omitted_from(report, listing->key));
	}
	write_output(page, member(report, "result"), "stdout");
	write_output(page, member(report, "result"), "stderr");
	write_all_rules(page, report);
	if (empty.text[0])
		page_printf(page, "<p class=\"note\"><b>None seen:</b> %s</p>\n", empty.text);
}

void render_html(struct page *page, const json_t *reports)
{
	const bool is_matrix = json_array_size(reports) > 1;

	page->escape = escape_entities;
	write_head(page, reports);
	write_verdict(page, reports);
	if (is_matrix)
		write_matrix(page, reports);
	FOR_EACH (report, reports) {
		page_printf(page, "<section id=\"image-%zu\">\n", report_at + 1);
		if (is_matrix) {
			page_put(page, "<h2 class=\"image\">");
			write_badge(page, severity_at(report, "verdict"));
			page_wrap(page, "<code>", text_at(report, "result.image"), "</code>");
			page_printf(page, "<small>%s</small></h2>\n", phrase_summary(report).text);
		}
		write_details(page, report);
		page_put(page, "</section>\n");
	}
	page_printf(page,
		    "<footer>vitro %s. A verdict is about one run: code can behave well when it "
		    "sees a sandbox.</footer>\n</main>\n</body>\n</html>\n",
		    vitro_version());
}
