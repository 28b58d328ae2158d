/*
 * Renders data/audit/markdown_report.txt. Every string from a report goes into a code span or a
 * code block, because anywhere else a URL becomes a link, "@name" a mention and "#1" a reference.
 */
#include <string.h>

#include "base/text/utf8.h"
#include "data/audit/markdown_report.txt.h"
#include "workflow/audit/report/formats.h"
#include "workflow/audit/report/listings.h"
#include "workflow/audit/report/view.h"
#include "json/object.h"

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

static void write_span(struct page *page, const json_t *string)
{
	const char *text = json_string_value(string);
	const int run = longest_run(text, strlen(text));
	const char *padding = run > 0 || text[0] == ' ' ? " " : "";

	if (!text[0])
		return;
	page_printf(page, "%.*s%s", run + 1, fence, padding);
	page_text(page, text);
	page_printf(page, "%s%.*s", padding, run + 1, fence);
}

static void write_cell(struct page *page, const json_t *string)
{
	page->escape = escape_cell;
	write_span(page, string);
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

static void write_head(struct page *page, const json_t *string)
{
	write_block(page, "text", string, false);
}

static void write_tail(struct page *page, const json_t *string)
{
	write_block(page, "text", string, true);
}

static void write_diff(struct page *page, const json_t *string)
{
	write_block(page, "diff", string, false);
}

static json_t *output_of(const json_t *report, const char *path)
{
	return member(report, path) ? json_incref(member(report, path)) : json_null();
}

static json_t *extend_view(const json_t *report)
{
	static const struct listing commands = {
		"commands", "Commands", { { "At (ms)", "at_ms" }, { "Command", "argv" } }
	};
	static const struct listing files = {
		"changes",
		"Files",
		{ { "Change", "change" }, { "Path", "path" }, { "Details", "details" } }
	};
	AUTO_JSON json_t *own = select_changes(report, false);
	const uint64_t packaged = total_of(report, "changes") - total_of(own, "changes");
	json_t *diffs = own ? json_array() : NULL;
	size_t count = 0;

	FOR_EACH (change, member(own, "changes"))
		if (json_is_string(member(change, "diff")) && count++ < DIFFS_MAX)
			diffs = json_with_item(diffs, json_incref(member(change, "diff")));
	return json_object_of((const struct json_member[]){
		{ "commands", view_of_listing(report, &commands, ROWS_MAX) },
		{ "files", view_of_listing(own, &files, ROWS_MAX) },
		{ "packaged_files", json_integer((json_int_t)packaged) },
		{ "diffs", diffs },
		{ "more_diffs",
		  json_string(count > DIFFS_MAX ? phrase_count(count - DIFFS_MAX, "more diff").text
						: "") },
		{ "stdout", output_of(report, "result.stdout") },
		{ "stderr", output_of(report, "result.stderr") },
		{ 0 },
	});
}

void render_markdown(struct page *page, const json_t *reports)
{
	static const struct template_filter filters[] = {
		{ "span", write_span }, { "cell", write_cell }, { "head", write_head },
		{ "tail", write_tail }, { "diff", write_diff }, { 0 },
	};
	const struct view_options options = { MAX_FINDINGS_SHOWN, ROWS_MAX, extend_view };

	page->escape = escape_code;
	template_render(page, DATA_MARKDOWN_REPORT, filters, view_of_reports(reports, &options));
}
