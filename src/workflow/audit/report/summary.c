/* Renders the short summary for a terminal. */
#include <inttypes.h>
#include <string.h>

#include "base/text/utf8.h"
#include "workflow/audit/report/comparison.h"
#include "workflow/audit/report/formats.h"
#include "json/text.h"

enum { MAX_FINDINGS_SHOWN = 3, MAX_ROWS_SHOWN = 10, MAX_LINES_SHOWN = 4, LINE_MAX_SHOWN = 160 };
enum { COLUMNS = 2 + FIGURE_COUNT, GAP = 2 };

struct terminal {
	struct page *page;
	bool has_colour;
};

static const char *const colours[] = { "1;32", "1;33", "1;35", "1;31" };
#define BOLD "1"
#define FAINT "2"

/* `style` may be NULL. */
static void show(const struct terminal *terminal, const char *style, const char *text)
{
	if (terminal->has_colour && style)
		page_printf(terminal->page, "\033[%sm", style);
	page_text(terminal->page, text);
	if (terminal->has_colour && style)
		page_put(terminal->page, "\033[0m");
}

static void show_line(const struct terminal *terminal, int indent, const char *style,
		      const char *text)
{
	page_printf(terminal->page, "%*s", indent, "");
	show(terminal, style, text);
	page_put(terminal->page, "\n");
}

static void show_remainder(const struct terminal *terminal, uint64_t total, uint64_t shown)
{
	if (total > shown)
		page_printf(terminal->page, "    - and %" PRIu64 " more\n", total - shown);
}

/* Returns the start of the first line of `text`. */
static struct phrase first_line(const char *text)
{
	const size_t size = strcspn(text, "\n");
	const size_t shown = size > LINE_MAX_SHOWN ? utf8_round_down(text, LINE_MAX_SHOWN) : size;

	return phrase_of("%.*s%s", (int)shown, text, shown < size ? "..." : "");
}

static void show_added_text(const struct terminal *terminal, const char *text)
{
	for (int shown = 0; *(text += strspn(text, "\n")); text += strcspn(text, "\n")) {
		if (shown++ == MAX_LINES_SHOWN) {
			show_line(terminal, 6, FAINT, "+ ...");
			return;
		}
		show_line(terminal, 6, FAINT, phrase_of("+ %s", first_line(text).text).text);
	}
}

static void show_finding(const struct terminal *terminal, const json_t *finding)
{
	const struct phrase origin = phrase_origin(finding);

	page_put(terminal->page, "    - ");
	if (origin.text[0]) {
		show(terminal, BOLD, origin.text);
		page_put(terminal->page, ": ");
	}
	page_text(terminal->page, text_at(finding, "message"));
	if (count_at(finding, "line") > 0)
		show(terminal, FAINT, phrase_of(" (%s)", phrase_location(finding).text).text);
	page_put(terminal->page, "\n");
	show_added_text(terminal, text_at(finding, "added_text"));
}

static void show_rule(const struct terminal *terminal, const json_t *report, const json_t *rule)
{
	const enum severity severity = severity_at(rule, "severity");
	const char *advice = "";
	uint64_t shown = 0;

	page_put(terminal->page, "  ");
	show(terminal, colours[severity], severity_name(severity));
	page_put(terminal->page, " ");
	show(terminal, BOLD, text_at(rule, "id"));
	page_put(terminal->page, "\n");
	FOR_EACH (finding, member(report, "findings")) {
		if (!is_of_rule(finding, rule) || shown == MAX_FINDINGS_SHOWN)
			continue;
		if (shown++ == 0)
			advice = text_at(finding, "advice");
		show_finding(terminal, finding);
	}
	show_remainder(terminal, count_at(rule, "findings"), shown);
	if (advice[0])
		show_line(terminal, 4, FAINT, phrase_of("hint: %s", advice).text);
}

static void show_gaps(const struct terminal *terminal, const json_t *report)
{
	struct phrase gaps = phrase_of("not covered:");
	const char *last = "";

	FOR_EACH (gap, member(report, "not_covered")) {
		if (!member_equals(gap, "what", last))
			phrase_add(&gaps, "%s %s", gap_at ? "," : "", text_at(gap, "what"));
		last = text_at(gap, "what");
	}
	if (last[0])
		show_line(terminal, 2, FAINT, gaps.text);
}

static struct phrase describe_script(const json_t *script)
{
	const char *command = text_at(script, "command");
	const char *end = strchr(command, '\n');

	return phrase_of("%s: %s%s", phrase_origin(script).text, first_line(command).text,
			 end && end[1] ? " ..." : "");
}

static struct phrase describe_not_run(const json_t *file)
{
	return phrase_of("%s: %s", text_at(file, "path"), text_at(file, "why"));
}

static void show_list(const struct terminal *terminal, const json_t *report, const char *list,
		      const char *title, struct phrase (*describe)(const json_t *row))
{
	uint64_t shown = 0;

	if (total_of(report, list) > 0)
		show_line(terminal, 2, BOLD, title);
	FOR_EACH (row, member(report, list)) {
		if (shown == MAX_ROWS_SHOWN)
			break;
		page_wrap(terminal->page, "    - ", describe(row).text, "\n");
		shown++;
	}
	show_remainder(terminal, total_of(report, list), shown);
}

static struct phrase describe_difference(const json_t *row)
{
	return phrase_of("%s: %s", text_at(row, "kind"), first_line(text_at(row, "text")).text);
}

static void show_comparison(const struct terminal *terminal, const json_t *report)
{
	AUTO_JSON json_t *differences = list_differences(report);
	struct phrase title = comparison_title(report);

	terminal->page->has_failed |= !differences;
	if (!title.text[0])
		return;
	phrase_add(&title, " %s", phrase_package(member(report, "compared.old")).text);
	if (total_of(differences, "differences") == 0)
		show_line(terminal, 2, BOLD, title.text);
	show_list(terminal, differences, "differences", title.text, describe_difference);
}

static void show_findings(const struct terminal *terminal, const json_t *report)
{
	show_comparison(terminal, report);
	show_list(terminal, report, "package_scripts", "Packages that ran code", describe_script);
	FOR_EACH (rule, member(report, "rules"))
		if (member_equals(rule, "state", "tripped"))
			show_rule(terminal, report, rule);
	show_list(terminal, report, "not_run", "Not run", describe_not_run);
	show_gaps(terminal, report);
}

static void show_verdict(const struct terminal *terminal, enum severity verdict,
			 const char *summary)
{
	show(terminal, colours[verdict], verdict_title(verdict));
	page_wrap(terminal->page, ": ", summary, "\n");
}

static void show_single(const struct terminal *terminal, const json_t *report)
{
	struct phrase values[FIGURE_COUNT];

	for (int i = 0; i < FIGURE_COUNT; i++)
		values[i] = report_figures[i].value(report);
	show_verdict(terminal, severity_at(report, "verdict"), phrase_summary(report).text);
	if (json_is_object(member(report, "package")))
		show_line(terminal, 2, FAINT,
			  phrase_of("%s %s", text_at(report, "package.manager"),
				    phrase_package(member(report, "package")).text)
				  .text);
	show_line(terminal, 2, FAINT,
		  phrase_of("%s after %s; CPU %s, memory %s; files %s; commands %s",
			    values[FIGURE_OUTCOME].text, values[FIGURE_TIME].text,
			    values[FIGURE_CPU].text, values[FIGURE_MEMORY].text,
			    values[FIGURE_FILES].text, values[FIGURE_COMMANDS].text)
			  .text);
	show_findings(terminal, report);
}

/* `report` is NULL for the headings. */
static struct phrase cell_of(const json_t *report, int column)
{
	if (column == 0)
		return phrase_of("%s", report ? text_at(report, "result.image") : "Image");
	if (column == 1)
		return phrase_of("%s", report ? text_at(report, "verdict") : "Verdict");
	return report ? report_figures[column - 2].value(report)
		      : phrase_of("%s", report_figures[column - 2].label);
}

static void show_row(const struct terminal *terminal, const json_t *report, const size_t *widths)
{
	page_put(terminal->page, "  ");
	for (int i = 0; i < COLUMNS; i++) {
		const struct phrase cell = cell_of(report, i);
		const char *style = i == 1 ? colours[severity_at(report, "verdict")] : NULL;

		show(terminal, report ? style : FAINT, cell.text);
		if (i + 1 < COLUMNS)
			page_printf(terminal->page, "%*s",
				    (int)(widths[i] - strlen(cell.text) + GAP), "");
	}
	page_put(terminal->page, "\n");
}

static void show_matrix(const struct terminal *terminal, const json_t *reports)
{
	size_t widths[COLUMNS];

	for (int i = 0; i < COLUMNS; i++) {
		widths[i] = strlen(cell_of(NULL, i).text);
		FOR_EACH (report, reports)
			if (strlen(cell_of(report, i).text) > widths[i])
				widths[i] = strlen(cell_of(report, i).text);
	}
	show_verdict(terminal, worst_verdict(reports), phrase_matrix_summary(reports).text);
	show_row(terminal, NULL, widths);
	FOR_EACH (report, reports)
		show_row(terminal, report, widths);
	FOR_EACH (report, reports) {
		page_put(terminal->page, "\nOn ");
		show(terminal, BOLD, text_at(report, "result.image"));
		page_wrap(terminal->page, ": ", phrase_summary(report).text, "\n");
		show_findings(terminal, report);
	}
}

static void summarise(const struct terminal *terminal, const json_t *reports)
{
	if (json_array_size(reports) > 1)
		show_matrix(terminal, reports);
	else
		show_single(terminal, json_array_get(reports, 0));
}

void render_summary(struct page *page, const json_t *reports)
{
	summarise(&(struct terminal){ page, false }, reports);
}

void render_coloured_summary(struct page *page, const json_t *reports)
{
	summarise(&(struct terminal){ page, true }, reports);
}
