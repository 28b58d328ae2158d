/*
 * Renders GitHub Flavored Markdown. Every string from a report goes into a code span or a code
 * block, because anywhere else a URL becomes a link, "@name" a mention and "#1" a reference.
 */
#include <inttypes.h>
#include <string.h>

#include "base/text/utf8.h"
#include "workflow/audit/report/formats.h"
#include "workflow/audit/report/listings.h"

enum { ROWS_MAX = 50, MAX_FINDINGS_SHOWN = 10, DIFFS_MAX = 10, BLOCK_MAX = 4000 };

/* Renderers give up on very long delimiters, so no text may have this many backticks in a row. */
static const char fence[] = "````````";
enum { RUN_MAX = sizeof(fence) - 2 };

static const char *escape_code(const char *start, const char *at)
{
	if (*at == '`' && at - start >= RUN_MAX && memcmp(at - RUN_MAX, fence, RUN_MAX) == 0)
		return "\\x60";
	return NULL;
}

/* Renderers disagree on whether a bar after two backslashes ends a cell. */
static const char *escape_cell(const char *start, const char *at)
{
	if (*at == '|')
		return at > start && at[-1] == '\\' ? "\\x7c" : "\\|";
	return escape_code(start, at);
}

static int longest_run(const char *text, size_t size)
{
	int longest = 0;
	int run = 0;

	for (size_t i = 0; i < size && longest < RUN_MAX; i++) {
		run = text[i] == '`' ? run + 1 : 0;
		longest = run > longest ? run : longest;
	}
	return longest;
}

static void write_span(struct page *page, const char *before, const char *text, const char *after)
{
	const int run = longest_run(text, strlen(text));
	const char *padding = run > 0 || text[0] == ' ' ? " " : "";

	page_put(page, before);
	if (text[0]) {
		page_printf(page, "%.*s%s", run + 1, fence, padding);
		page_text(page, text);
		page_printf(page, "%s%.*s", padding, run + 1, fence);
	}
	page_put(page, after);
}

static void write_cell(struct page *page, const char *text)
{
	page->escape = escape_cell;
	write_span(page, " ", text, " |");
	page->escape = escape_code;
}

/* Writes only the start of a long string, or only its end if `is_tail` is set. */
static void write_block(struct page *page, const char *language, const json_t *string, bool is_tail)
{
	const size_t whole = json_string_length(string);
	const char *text = json_string_value(string);
	size_t start = is_tail && whole > BLOCK_MAX ? whole - BLOCK_MAX : 0;
	size_t end = !is_tail && whole > BLOCK_MAX ? BLOCK_MAX : whole;
	int length;

	if (whole == 0)
		return;
	start = utf8_round_up(text, whole, start);
	end = utf8_round_down(text, end);
	length = longest_run(text + start, end - start) + 1;
	length = length < 3 ? 3 : length;
	page_printf(page, "\n%.*s%s\n", length, fence, language);
	page_lines(page, text + start, end - start);
	page_printf(page, "%s%.*s\n", text[end - 1] == '\n' ? "" : "\n", length, fence);
	if (whole > BLOCK_MAX)
		page_printf(page, "\nOnly its %s is shown.\n", is_tail ? "end" : "start");
}

static void write_omitted_count(struct page *page, uint64_t total, uint64_t shown)
{
	if (total > shown)
		page_printf(page, "\nAnd %" PRIu64 " more.\n", total - shown);
}

static void end_headings(struct page *page, size_t columns)
{
	page_put(page, "\n|");
	while (columns-- > 0)
		page_put(page, "---|");
	page_put(page, "\n");
}

static void write_rule(struct page *page, const json_t *report, const json_t *rule)
{
	const int known = rule_find(text_at(rule, "id"), NULL);
	const char *advice = known < 0 ? "" : audit_rules[known].advice;
	uint64_t shown = 0;

	page_printf(page, "\n### %s: %s", verdict_title(severity_at(rule, "severity")),
		    known < 0 ? "" : audit_rules[known].summary);
	write_span(page, " (", text_at(rule, "id"), ")\n");
	FOR_EACH (finding, member(report, "findings")) {
		if (!is_of_rule(finding, rule) || shown == MAX_FINDINGS_SHOWN)
			continue;
		shown++;
		write_span(page, "\n**", text_at(finding, "message"), "**");
		if (member(finding, "file"))
			write_span(page, " in ", phrase_location(finding).text, "");
		page_put(page, "\n");
		write_block(page, "text", member(finding, "evidence"), false);
		if (!member_equals(finding, "advice", advice))
			write_span(page, "\nAdvice: ", text_at(finding, "advice"), "\n");
	}
	write_omitted_count(page, count_at(rule, "findings"), shown);
	if (advice[0])
		page_printf(page, "\n> %s\n", advice);
}

static void write_findings(struct page *page, const json_t *report)
{
	if (json_array_size(member(report, "findings")) > 0)
		page_put(page, "\n## Findings\n");
	FOR_EACH (item, member(report, "rules"))
		if (member_equals(item, "state", "tripped"))
			write_rule(page, report, item);
	FOR_EACH (item, member(report, "not_covered")) {
		page_put(page, item_at == 0 ? "\n## Not covered\n\n" : "");
		write_span(page, "- ", text_at(item, "what"), ": ");
		write_span(page, "", text_at(item, "why"), "\n");
	}
}

static void write_listing(struct page *page, const json_t *report, const struct listing *listing)
{
	const json_t *rows = member(report, listing->key);
	size_t columns = 0;
	size_t shown = 0;

	if (total_of(report, listing->key) == 0)
		return;
	page_printf(page, "\n## %s\n\n|", listing->title);
	for (; listing->columns[columns].heading; columns++)
		page_printf(page, " %s |", listing->columns[columns].heading);
	end_headings(page, columns);
	for (; shown < json_array_size(rows) && shown < ROWS_MAX; shown++) {
		const json_t *row = json_array_get(rows, shown);

		page_put(page, "|");
		for (size_t i = 0; i < columns; i++)
			write_cell(page, listing_cell(report, row, &listing->columns[i]).text);
		page_put(page, "\n");
	}
	write_omitted_count(page, total_of(report, listing->key), shown);
}

static void write_files(struct page *page, const json_t *report)
{
	const json_t *changes = member(report, "changes");
	size_t shown = 0;
	size_t diffs = 0;

	if (total_of(report, "changes") > 0)
		page_put(page, "\n## Files\n\n| Change | Path | Details |\n|---|---|---|\n");
	for (; shown < json_array_size(changes) && shown < ROWS_MAX; shown++) {
		const json_t *change = json_array_get(changes, shown);

		page_put(page, "|");
		write_cell(page, text_at(change, "change"));
		write_cell(page, phrase_of("%s", text_at(change, "path")).text);
		write_cell(page, phrase_change(change).text);
		page_put(page, "\n");
	}
	write_omitted_count(page, total_of(report, "changes"), shown);
	for (size_t i = 0; i < json_array_size(changes); i++) {
		const json_t *diff = member(json_array_get(changes, i), "diff");

		if (diff && diffs++ < DIFFS_MAX)
			write_block(page, "diff", diff, false);
	}
	if (diffs > DIFFS_MAX)
		page_printf(page, "\nAnd %s.\n", phrase_count(diffs - DIFFS_MAX, "more diff").text);
}

static void write_details(struct page *page, const json_t *report)
{
	static const struct listing commands = {
		"commands", "Commands", { { "At (ms)", "at_ms" }, { "Command", "argv" } }
	};

	write_findings(page, report);
	write_listing(page, report, &commands);
	write_files(page, report);
	for (const struct listing *listing = report_listings; listing->key; listing++)
		write_listing(page, report, listing);
	for (int i = 0; i < 2; i++) {
		const char *stream = i == 0 ? "stdout" : "stderr";
		const json_t *output = member(member(report, "result"), stream);

		if (json_string_length(output) > 0)
			page_printf(page, "\n## Output on %s\n", stream);
		write_block(page, "text", output, true);
	}
}

static void write_rule_rows(struct page *page, const json_t *reports)
{
	FOR_EACH (rule, member(json_array_get(reports, 0), "rules")) {
		const char *id = text_at(rule, "id");

		if (!is_noteworthy(reports, id))
			continue;
		page_put(page, "\n|");
		write_cell(page, id);
		FOR_EACH (report, reports)
			page_printf(page, " %s |", phrase_rule_state(rule_in(report, id)).text);
	}
}

static void write_overview(struct page *page, const json_t *reports)
{
	page_put(page, "\n| Image |");
	FOR_EACH (report, reports)
		write_cell(page, text_at(report, "result.image"));
	end_headings(page, json_array_size(reports) + 1);
	page_put(page, "| Verdict |");
	FOR_EACH (report, reports)
		page_printf(page, " **%s** |", verdict_title(severity_at(report, "verdict")));
	for (int i = 0; i < FIGURE_COUNT; i++) {
		page_printf(page, "\n| %s |", report_figures[i].label);
		FOR_EACH (report, reports)
			write_cell(page, report_figures[i].value(report).text);
	}
	if (json_array_size(reports) > 1)
		write_rule_rows(page, reports);
	page_put(page, "\n");
}

void render_markdown(struct page *page, const json_t *reports)
{
	const bool is_matrix = json_array_size(reports) > 1;
	const json_t *first = json_array_get(reports, 0);

	page->escape = escape_code;
	page_printf(page, "# vitro audit: %s\n\n%s\n", verdict_title(worst_verdict(reports)),
		    (is_matrix ? phrase_matrix_summary(reports) : phrase_summary(first)).text);
	write_span(page, "\nCommand: ", phrase_argv(member(first, "result.argv")).text, "");
	if (member(first, "target.source"))
		write_span(page, ", target: ", text_at(first, "target.source"), "");
	write_span(page, ", engine: ", text_at(first, "result.engine"), "\n");
	write_overview(page, reports);
	FOR_EACH (report, reports) {
		if (is_matrix) {
			write_span(page, "\n# ", text_at(report, "result.image"), ": ");
			page_printf(page, "%s\n\n%s\n",
				    verdict_title(severity_at(report, "verdict")),
				    phrase_summary(report).text);
		}
		write_details(page, report);
	}
}
