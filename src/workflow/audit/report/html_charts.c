/* Plots memory and CPU use over time, in the coordinates of the template's viewBox. */
#include <inttypes.h>

#include "workflow/audit/report/html.h"
#include "json/object.h"

enum { WIDTH = 1000, HEIGHT = 1000, HEADROOM = 40, POINTS_MAX = 200 };
/* Over less than one period of the CPU quota, the rate can appear to exceed the limit. */
enum { MIN_CPU_STEP_MS = 100 };

struct chart {
	const char *title;
	struct phrase caption;
	struct phrase limit_label;
	uint64_t limit; /* 0 if there is none */
	uint64_t end_ms;
	size_t count;
	struct point {
		uint64_t ms;
		uint64_t value;
	} points[2 * POINTS_MAX + 4];
};

static void add_point(struct chart *chart, uint64_t ms, uint64_t value)
{
	if (chart->count < ARRAY_SIZE(chart->points))
		chart->points[chart->count++] = (struct point){ ms, value };
}

/* Plots the maximum of each interval, so that downsampling hides no peak. */
static void plot_memory(struct chart *chart, const json_t *samples)
{
	const uint64_t step = chart->end_ms / POINTS_MAX + 1;

	FOR_EACH (sample, samples) {
		struct point *last = chart->count > 0 ? &chart->points[chart->count - 1] : NULL;
		const int64_t bytes = amount_at(sample, "memory_bytes");
		const uint64_t ms = count_at(sample, "at_ms");

		if (bytes < 0)
			continue;
		if (!last || last->ms / step != ms / step)
			add_point(chart, ms, (uint64_t)bytes);
		else if ((uint64_t)bytes > last->value)
			last->value = (uint64_t)bytes;
	}
}

/*
 * Plots hundredths of a CPU as steps, because a sample gives only the mean since the previous one.
 */
static void plot_cpu(struct chart *chart, const json_t *samples)
{
	const uint64_t step = chart->end_ms / POINTS_MAX + MIN_CPU_STEP_MS;
	struct point last = { 0 };

	FOR_EACH (sample, samples) {
		const struct point now = { count_at(sample, "at_ms"), count_at(sample, "cpu_ms") };
		const uint64_t span = now.ms > last.ms ? now.ms - last.ms : 0;
		uint64_t percent;

		if (amount_at(sample, "cpu_ms") < 0 || now.value < last.value || span == 0 ||
		    (span < step && now.ms != chart->end_ms))
			continue;
		percent = (now.value - last.value) * 100 / span;
		add_point(chart, last.ms, percent);
		add_point(chart, now.ms, percent);
		last = now;
	}
}

static int scale(uint64_t value, uint64_t max, int size)
{
	return max > 0 ? (int)((double)value / (double)max * size) : 0;
}

static json_t *view_of_chart(const struct chart *chart)
{
	json_t *points = json_array();
	uint64_t top = chart->limit;

	for (size_t i = 0; i < chart->count; i++)
		top = chart->points[i].value > top ? chart->points[i].value : top;
	for (size_t i = 0; i < chart->count && chart->count >= 2; i++)
		points = json_with_item(
			points,
			json_pack("{si si}", "x", scale(chart->points[i].ms, chart->end_ms, WIDTH),
				  "y",
				  HEIGHT - scale(chart->points[i].value, top, HEIGHT - HEADROOM)));
	return json_object_of((const struct json_member[]){
		{ "title", json_string(chart->title) },
		{ "caption", json_string(chart->caption.text) },
		{ "limit", json_string(chart->limit > 0 ? chart->limit_label.text : "") },
		{ "limit_y", json_integer(HEIGHT - scale(chart->limit, top, HEIGHT - HEADROOM)) },
		{ "end", json_string(phrase_duration((int64_t)chart->end_ms).text) },
		{ "first_x", json_integer(integer_at(json_array_get(points, 0), "x")) },
		{ "last_x",
		  json_integer(integer_at(json_array_get(points, chart->count - 1), "x")) },
		{ "points", points },
		{ 0 },
	});
}

json_t *html_charts(const json_t *report)
{
	const json_t *samples = member(report, "samples");
	const json_t *limit = member(report, "result.limits.memory");
	struct chart memory = { .title = "Memory" };
	struct chart cpu = { .title = "CPU", .limit = cpu_limit_percent(report) };

	FOR_EACH (sample, samples)
		if (count_at(sample, "at_ms") > memory.end_ms)
			memory.end_ms = cpu.end_ms = count_at(sample, "at_ms");
	memory.limit = member_equals(limit, "enforced_by", "none") ? 0 : count_at(limit, "value");
	memory.limit_label = phrase_size((int64_t)memory.limit);
	memory.caption = phrase_of("peak %s", report_figures[FIGURE_MEMORY].value(report).text);
	cpu.limit_label = phrase_of("%" PRIu64 "%% of a core", cpu.limit);
	cpu.caption = phrase_of("time %s", report_figures[FIGURE_CPU].value(report).text);
	plot_memory(&memory, samples);
	plot_cpu(&cpu, samples);
	return json_pack("[oo]", view_of_chart(&memory), view_of_chart(&cpu));
}
