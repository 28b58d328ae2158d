#include "workflow/audit/report/phrases.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/cleanup.h"
#include "base/text/ascii.h"
#include "base/text/quantity.h"
#include "base/text/utf8.h"

/* A truncated phrase is padded with dots to its full size, so that nothing more can be appended. */
__attribute__((format(printf, 2, 0))) static void extend(struct phrase *phrase, const char *format,
							 va_list arguments)
{
	const size_t used = strlen(phrase->text);
	const size_t room = sizeof(phrase->text) - used;
	size_t end = sizeof(phrase->text) - sizeof("...");

	if ((size_t)vsnprintf(phrase->text + used, room, format, arguments) < room)
		return;
	end = utf8_round_down(phrase->text, end);
	memset(phrase->text + end, '.', sizeof(phrase->text) - 1 - end);
}

struct phrase phrase_of(const char *format, ...)
{
	struct phrase phrase = { "" };
	va_list arguments;

	va_start(arguments, format);
	extend(&phrase, format, arguments);
	va_end(arguments);
	return phrase;
}

void phrase_add(struct phrase *phrase, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	extend(phrase, format, arguments);
	va_end(arguments);
}

struct phrase phrase_count(uint64_t count, const char *noun)
{
	return phrase_of("%" PRIu64 " %s%s", count, noun, count == 1 ? "" : "s");
}

struct phrase phrase_size(int64_t bytes)
{
	return phrase_of("%s", bytes < 0 ? "not measured" : describe_size((uint64_t)bytes).text);
}

struct phrase phrase_duration(int64_t ms)
{
	return phrase_of("%s", ms < 0 ? "not measured" : describe_duration((uint64_t)ms).text);
}

uint64_t cpu_limit_percent(const json_t *report)
{
	const double cpus = json_number_value(member(report, "result.limits.cpus.value"));

	if (cpus <= 0 || cpus > 1e6 ||
	    member_equals(report, "result.limits.cpus.enforced_by", "none"))
		return 0;
	return (uint64_t)(cpus * 1000 + 5) / 10;
}

static bool needs_quotes(const char *word)
{
	return !word[0] || word[strspn(word, ALPHANUMERIC "_-+=.,:/@%")];
}

struct phrase phrase_argv(const json_t *argv)
{
	struct phrase line = { "" };

	FOR_EACH (item, argv) {
		const char *word = json_is_string(item) ? json_string_value(item) : "";
		const char *quote = needs_quotes(word) ? "'" : "";

		phrase_add(&line, "%s%s", item_at ? " " : "", quote);
		for (const char *end; (end = strchr(word, '\'')); word = end + 1)
			phrase_add(&line, "%.*s'\\''", (int)(end - word), word);
		phrase_add(&line, "%s%s", word, quote);
	}
	return line;
}

const char *verdict_title(enum severity verdict)
{
	return (const char *const[]){ "Pass", "Warning", "Incomplete", "Fail" }[verdict];
}

struct phrase phrase_summary(const json_t *report)
{
	static const char *const nouns[] = { "", "warning", "blind spot", "failure" };
	uint64_t counts[SEVERITY_FAIL + 1] = { 0 };
	const uint64_t new_findings = total_of(report, "new_findings");
	uint64_t accepted = 0;
	uint64_t uncovered = 0;
	struct phrase summary = { "" };

	FOR_EACH (rule, member(report, "rules")) {
		counts[severity_at(rule, "severity")] += count_at(rule, "findings");
		accepted += count_at(rule, "accepted");
		uncovered += member_equals(rule, "state", "not_covered");
	}
	for (int severity = SEVERITY_FAIL; severity > SEVERITY_PASS; severity--)
		if (counts[severity] > 0)
			phrase_add(&summary, "%s%s", summary.text[0] ? ", " : "",
				   phrase_count(counts[severity], nouns[severity]).text);
	phrase_add(&summary, "%s", summary.text[0] ? "." : "No findings.");
	if (severity_at(report, "verdict") == SEVERITY_INCOMPLETE)
		phrase_add(&summary, " Too little was seen to judge.");
	if (member(report, "compared") && total_of(report, "findings") > 0 && new_findings == 0)
		phrase_add(&summary, " The old version had them all.");
	else if (new_findings > 0)
		phrase_add(&summary, " %" PRIu64 " of them %s new.", new_findings,
			   new_findings == 1 ? "is" : "are");
	if (accepted > 0)
		phrase_add(&summary, " %s accepted.", phrase_count(accepted, "finding").text);
	if (total_of(report, "not_run") > 0)
		phrase_add(&summary, " %s not run.",
			   phrase_count(total_of(report, "not_run"), "item").text);
	if (uncovered > 0)
		phrase_add(&summary, " %s not fully covered.",
			   phrase_count(uncovered, "rule").text);
	return summary;
}

struct phrase phrase_matrix_summary(const json_t *reports)
{
	struct phrase summary = phrase_count(json_array_size(reports), "image");
	const char *separator = ":";

	for (int verdict = SEVERITY_FAIL; verdict >= SEVERITY_PASS; verdict--) {
		size_t count = 0;

		FOR_EACH (report, reports)
			count += (int)severity_at(report, "verdict") == verdict;
		if (count == 0)
			continue;
		phrase_add(&summary, "%s %zu %s", separator, count, severity_name(verdict));
		separator = ",";
	}
	phrase_add(&summary, ".");
	return summary;
}

struct phrase phrase_rule_state(const json_t *rule)
{
	if (member_equals(rule, "state", "tripped"))
		return phrase_count(count_at(rule, "findings"), "finding");
	if (!member_equals(rule, "state", "passed"))
		return phrase_of("not covered");
	return phrase_of("%s", count_at(rule, "accepted") > 0 ? "accepted" : "passed");
}

struct phrase phrase_location(const json_t *finding)
{
	struct phrase place = phrase_of("%s", text_at(finding, "file"));

	if (place.text[0] && count_at(finding, "line") > 0)
		phrase_add(&place, ":%" PRIu64, count_at(finding, "line"));
	return place;
}

struct phrase phrase_package(const json_t *package)
{
	const char *version = text_at(package, "version");

	return phrase_of("%s%s%s", text_at(package, "name"), version[0] ? " " : "", version);
}

struct phrase phrase_origin(const json_t *finding)
{
	struct phrase origin = phrase_package(member(finding, "package"));
	const char *separator = origin.text[0] ? ", " : "";

	if (text_at(finding, "script")[0])
		phrase_add(&origin, "%s%s", separator, text_at(finding, "script"));
	else if (text_at(finding, "phase")[0])
		phrase_add(&origin, "%s%s phase", separator, text_at(finding, "phase"));
	return origin;
}

static struct phrase attribute_type(const json_t *state)
{
	return phrase_of("%s", text_at(state, "type"));
}

static struct phrase attribute_size(const json_t *state)
{
	const bool has_size = member_equals(state, "type", "file") && member(state, "size");

	return has_size ? phrase_size(amount_at(state, "size")) : (struct phrase){ "" };
}

static struct phrase attribute_mode(const json_t *state)
{
	return phrase_of("%s", text_at(state, "mode"));
}

static struct phrase attribute_owner(const json_t *state)
{
	if (!member(state, "uid"))
		return (struct phrase){ "" };
	return phrase_of("%" PRIu64 ":%" PRIu64, count_at(state, "uid"), count_at(state, "gid"));
}

static struct phrase attribute_link(const json_t *state)
{
	return phrase_of("%s", text_at(state, "link"));
}

struct phrase phrase_change(const json_t *change)
{
	static const struct {
		const char *label;
		struct phrase (*read)(const json_t *state);
		bool is_always_shown;
	} attributes[] = {
		{ "", attribute_type, false },	      { "", attribute_size, true },
		{ "mode ", attribute_mode, true },    { "owner ", attribute_owner, false },
		{ "link to ", attribute_link, true },
	};
	struct phrase all = phrase_of("%s", is_true_at(change, "setuid") ? "setuid" : "");

	for (size_t i = 0; i < ARRAY_SIZE(attributes); i++) {
		const struct phrase now = attributes[i].read(change);
		const struct phrase old = attributes[i].read(member(change, "before"));
		const bool differs = old.text[0] && strcmp(old.text, now.text) != 0;

		if (now.text[0] && (differs || attributes[i].is_always_shown))
			phrase_add(&all, "%s%s%s%s%s", all.text[0] ? ", " : "", attributes[i].label,
				   differs ? old.text : "", differs ? " → " : "", now.text);
	}
	return all;
}

/* Whether part of `what` was not observed, in which case an empty list proves nothing. */
static bool has_gap(const json_t *report, const char *what)
{
	FOR_EACH (gap, member(report, "not_covered"))
		if (member_equals(gap, "what", what))
			return true;
	return false;
}

static struct phrase figure_outcome(const json_t *report)
{
	static const char *const words[][2] = {
		{ "timeout", "timed out" },
		{ "oom", "out of memory" },
		{ "not_found", "not found" },
		{ "not_executable", "not executable" },
	};
	const json_t *result = member(report, "result");

	if (member_equals(result, "outcome", "exited"))
		return phrase_of("exit %" PRIu64, count_at(result, "exit_code"));
	if (member_equals(result, "outcome", "signaled"))
		return phrase_of("signal %" PRIu64, count_at(result, "signal"));
	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		if (member_equals(result, "outcome", words[i][0]))
			return phrase_of("%s", words[i][1]);
	return phrase_of("%s", text_at(result, "outcome"));
}

static struct phrase figure_time(const json_t *report)
{
	return phrase_duration(amount_at(report, "result.usage.wall_ms"));
}

static struct phrase figure_cpu(const json_t *report)
{
	return phrase_duration(amount_at(report, "result.usage.cpu_ms"));
}

static struct phrase figure_memory(const json_t *report)
{
	return phrase_size(amount_at(report, "result.usage.peak_memory_bytes"));
}

static struct phrase figure_files(const json_t *report)
{
	if (total_of(report, "changes") == 0 && has_gap(report, "files"))
		return phrase_of("none seen");
	return phrase_of("+%" PRIu64 " ~%" PRIu64 " -%" PRIu64, count_at(report, "counts.added"),
			 count_at(report, "counts.modified"), count_at(report, "counts.deleted"));
}

static struct phrase figure_commands(const json_t *report)
{
	if (total_of(report, "commands") == 0 && has_gap(report, "commands"))
		return phrase_of("none seen");
	return phrase_of("%" PRIu64, total_of(report, "commands"));
}

const struct figure report_figures[FIGURE_COUNT] = {
	[FIGURE_OUTCOME] = { "Ended", figure_outcome },
	[FIGURE_TIME] = { "Time", figure_time },
	[FIGURE_CPU] = { "CPU", figure_cpu },
	[FIGURE_MEMORY] = { "Peak memory", figure_memory },
	[FIGURE_FILES] = { "Files", figure_files },
	[FIGURE_COMMANDS] = { "Commands", figure_commands },
};
