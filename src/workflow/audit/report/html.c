/* Renders data/audit/report.html. */
#include "workflow/audit/report/html.h"

#include <string.h>

#include "base/text/utf8.h"
#include "data/audit/report.html.h"
#include "data/audit/report_style.css.h"
#include "workflow/audit/report/formats.h"
#include "json/object.h"

enum { VISIBLE_FINDINGS = 3, OUTPUT_MAX = 256 << 10 };

static void write_style_sheet(struct page *page, const json_t *unused)
{
	(void)unused;
	page_put(page, DATA_REPORT_STYLE);
}

static void write_diff(struct page *page, const json_t *value)
{
	const char *diff = json_string_value(value);
	bool is_in_hunk = false;

	for (size_t size; *diff; diff += size + (diff[size] == '\n')) {
		const char *tag = *diff == '+'	 ? "ins"
				  : *diff == '-' ? "del"
				  : *diff == '@' ? "i"
						 : "span";

		size = strcspn(diff, "\n");
		is_in_hunk |= *diff == '@';
		if (!is_in_hunk)
			continue;
		page_printf(page, "<%s>", tag);
		page_lines(page, diff, size);
		page_printf(page, "\n</%s>", tag);
	}
}

/* Returns JSON null if the command wrote nothing to the stream. */
static json_t *view_of_output(const json_t *result, const char *stream)
{
	const char *text = text_at(result, stream);
	const size_t size = json_string_length(member(result, stream));
	const int64_t written = amount_at(result, phrase_of("%s_bytes", stream).text);
	const size_t start = utf8_round_up(text, size, size > OUTPUT_MAX ? size - OUTPUT_MAX : 0);

	if (size == 0 && written <= 0)
		return json_null();
	return json_pack("{ss ss sb sb ss%}", "stream", stream, "size", phrase_size(written).text,
			 "lacks_start", start > 0, "lacks_middle",
			 is_true_at(result, phrase_of("%s_truncated", stream).text), "text",
			 text + start, size - start);
}

/* Takes ownership of `roots`. */
static json_t *view_of_tree(const json_t *report, const char *list, json_t *roots)
{
	return json_pack("{sI sI so}", "total", (json_int_t)total_of(report, list), "more",
			 (json_int_t)omitted_from(report, list), "children", roots);
}

static json_t *view_of_files(const json_t *report, bool is_packaged)
{
	AUTO_JSON json_t *part = select_changes(report, is_packaged);

	return part ? view_of_tree(part, "changes", html_file_tree(part)) : NULL;
}

static void add_if_empty(struct phrase *titles, const json_t *report, const char *list,
			 const char *title)
{
	if (total_of(report, list) == 0)
		phrase_add(titles, "%s%s", titles->text[0] ? " · " : "", title);
}

static json_t *extend_view(const json_t *report)
{
	struct phrase empty = { "" };

	add_if_empty(&empty, report, "commands", "Commands");
	add_if_empty(&empty, report, "changes", "Changed files");
	for (const struct listing *listing = report_listings; listing->key; listing++)
		add_if_empty(&empty, report, listing->key, listing->title);
	return json_object_of((const struct json_member[]){
		{ "charts", html_charts(report) },
		{ "commands", view_of_tree(report, "commands", html_process_tree(report)) },
		{ "files", view_of_files(report, false) },
		{ "packaged_files", view_of_files(report, true) },
		{ "stdout", view_of_output(member(report, "result"), "stdout") },
		{ "stderr", view_of_output(member(report, "result"), "stderr") },
		{ "rule_count",
		  json_integer((json_int_t)json_array_size(member(report, "rules"))) },
		{ "none_seen", json_string(empty.text) },
		{ 0 },
	});
}

void render_html(struct page *page, const json_t *reports)
{
	static const struct template_filter filters[] = { { "style_sheet", write_style_sheet },
							  { "diff", write_diff },
							  { 0 } };
	json_t *view = view_of_reports(
		reports, &(struct view_options){ VISIBLE_FINDINGS, SIZE_MAX, extend_view });

	view = json_with(view, "style_digest", json_string(DATA_REPORT_STYLE_SHA256));
	view = json_with(view, "version", json_string(vitro_version()));
	page->escape = escape_entities;
	template_render(page, DATA_REPORT, filters, view);
}
