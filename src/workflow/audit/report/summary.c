/* The few lines for a terminal. */
#include <inttypes.h>
#include <string.h>

#include "workflow/audit/report/formats.h"

enum { FINDINGS_OF_A_RULE = 3, COLUMNS = 2 + FIGURE_COUNT, GAP = 2 };

struct screen {
	struct page *page;
	bool has_colour;
};

static const char *const colours[] = { "1;32", "1;33", "1;35", "1;31" };
#define BOLD "1"
#define FAINT "2"

/* `style` may be NULL. */
static void show(const struct screen *screen, const char *style, const char *text)
{
	if (screen->has_colour && style)
		page_printf(screen->page, "\033[%sm", style);
	page_text(screen->page, text);
	if (screen->has_colour && style)
		page_put(screen->page, "\033[0m");
}

static void show_line(const struct screen *screen, int indent, const char *style, const char *text)
{
	page_printf(screen->page, "%*s", indent, "");
	show(screen, style, text);
	page_put(screen->page, "\n");
}

static void show_rule(const struct screen *screen, const json_t *report, const json_t *rule)
{
	const enum severity severity = severity_at(rule, "severity");
	const char *advice = "";
	uint64_t shown = 0;

	page_put(screen->page, "  ");
	show(screen, colours[severity], severity_name(severity));
	page_put(screen->page, " ");
	show(screen, BOLD, text_at(rule, "id"));
	page_put(screen->page, "\n");
	FOR_EACH (finding, member(report, "findings")) {
		if (!is_of_rule(finding, rule) || shown == FINDINGS_OF_A_RULE)
			continue;
		if (shown++ == 0)
			advice = text_at(finding, "advice");
		page_wrap(screen->page, "    - ", text_at(finding, "message"), "");
		if (count_at(finding, "line") > 0)
			show(screen, FAINT, phrase_of(" (%s)", phrase_place(finding).text).text);
		page_put(screen->page, "\n");
	}
	if (count_at(rule, "findings") > shown)
		page_printf(screen->page, "    - and %" PRIu64 " more\n",
			    count_at(rule, "findings") - shown);
	if (advice[0])
		show_line(screen, 4, FAINT, phrase_of("hint: %s", advice).text);
}

static void show_gaps(const struct screen *screen, const json_t *report)
{
	struct phrase gaps = phrase_of("not covered:");
	const char *last = "";

	FOR_EACH (gap, member(report, "not_covered")) {
		if (!says(gap, "what", last))
			phrase_add(&gaps, "%s %s", gap_at ? "," : "", text_at(gap, "what"));
		last = text_at(gap, "what");
	}
	if (last[0])
		show_line(screen, 2, FAINT, gaps.text);
}

static void show_findings(const struct screen *screen, const json_t *report)
{
	FOR_EACH (rule, member(report, "rules"))
		if (says(rule, "state", "tripped"))
			show_rule(screen, report, rule);
	show_gaps(screen, report);
}

static void show_verdict(const struct screen *screen, enum severity verdict, const char *tally)
{
	show(screen, colours[verdict], verdict_title(verdict));
	page_wrap(screen->page, ": ", tally, "\n");
}

static void show_single(const struct screen *screen, const json_t *report)
{
	struct phrase values[FIGURE_COUNT];

	for (int i = 0; i < FIGURE_COUNT; i++)
		values[i] = report_figures[i].value(report);
	show_verdict(screen, severity_at(report, "verdict"), phrase_tally(report).text);
	show_line(screen, 2, FAINT,
		  phrase_of("%s after %s; CPU %s, memory %s; files %s; commands %s",
			    values[FIGURE_ENDING].text, values[FIGURE_TIME].text,
			    values[FIGURE_CPU].text, values[FIGURE_MEMORY].text,
			    values[FIGURE_FILES].text, values[FIGURE_COMMANDS].text)
			  .text);
	show_findings(screen, report);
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

static void show_row(const struct screen *screen, const json_t *report, const size_t *widths)
{
	page_put(screen->page, "  ");
	for (int i = 0; i < COLUMNS; i++) {
		const struct phrase cell = cell_of(report, i);
		const char *style = i == 1 ? colours[severity_at(report, "verdict")] : NULL;

		show(screen, report ? style : FAINT, cell.text);
		if (i + 1 < COLUMNS)
			page_printf(screen->page, "%*s", (int)(widths[i] - strlen(cell.text) + GAP),
				    "");
	}
	page_put(screen->page, "\n");
}

static void show_matrix(const struct screen *screen, const json_t *reports)
{
	size_t widths[COLUMNS];

	for (int i = 0; i < COLUMNS; i++) {
		widths[i] = strlen(cell_of(NULL, i).text);
		FOR_EACH (report, reports)
			if (strlen(cell_of(report, i).text) > widths[i])
				widths[i] = strlen(cell_of(report, i).text);
	}
	show_verdict(screen, gravest_verdict(reports), phrase_matrix_tally(reports).text);
	show_row(screen, NULL, widths);
	FOR_EACH (report, reports)
		show_row(screen, report, widths);
	FOR_EACH (report, reports) {
		page_put(screen->page, "\nOn ");
		show(screen, BOLD, text_at(report, "result.image"));
		page_wrap(screen->page, ": ", phrase_tally(report).text, "\n");
		show_findings(screen, report);
	}
}

static void summarise(const struct screen *screen, const json_t *reports)
{
	if (json_array_size(reports) > 1)
		show_matrix(screen, reports);
	else
		show_single(screen, json_array_get(reports, 0));
}

void render_summary(struct page *page, const json_t *reports)
{
	summarise(&(struct screen){ page, false }, reports);
}

void render_coloured_summary(struct page *page, const json_t *reports)
{
	summarise(&(struct screen){ page, true }, reports);
}
