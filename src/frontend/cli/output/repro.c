#include "frontend/cli/output/repro.h"

#include <string.h>

#include "frontend/cli/output/format.h"
#include "frontend/cli/output/message.h"
#include "frontend/cli/output/table.h"
#include "frontend/cli/output/text.h"
#include "fs/path.h"
#include "json/members.h"

enum { FRAMES_SHOWN = 12 };

static bool has(const json_t *object, const char *key)
{
	return member(object, key) && !json_is_null(member(object, key));
}

static void write_member(FILE *out, const char *before, const json_t *object, const char *key)
{
	text_write_between(out, before, text_at(object, key), "");
}

static void write_location(FILE *out, const json_t *frame, bool is_short)
{
	const char *path = text_at(frame, has(frame, "file") ? "file" : "module");

	text_write(out, !path[0] ? "?" : is_short ? path_last_name(path) : path);
	if (has(frame, "line"))
		fprintf(out, ":%lld", integer_at(frame, "line"));
	else if (!has(frame, "file") && has(frame, "offset"))
		fprintf(out, "+0x%llx", (unsigned long long)integer_at(frame, "offset"));
}

static void write_site(FILE *out, const json_t *found, const json_t *frame)
{
	if (has(found, "crash_site"))
		write_member(out, "", found, "crash_site");
	fputs(has(found, "crash_site") ? " (" : "", out);
	write_location(out, frame, true);
	fputs(has(found, "crash_site") ? ")" : "", out);
}

static void write_bug(const json_t *found)
{
	write_member(stdout, "", found, "bug_class");
	if (!has(found, "crash_frame"))
		return;
	fputs(" in ", stdout);
	write_site(
		stdout, found,
		json_array_get(member(found, "frames"), (size_t)integer_at(found, "crash_frame")));
}

static void write_signal(FILE *out, const json_t *result)
{
	const char *name = sigabbrev_np((int)integer_at(result, "signal"));

	fprintf(out, "SIG%s, no stack", name ? name : "?");
}

static void write_stack(const char *caption, const json_t *frames)
{
	const size_t count = json_array_size(frames);

	if (count > 0 && caption)
		printf("  %s\n", caption);
	for (size_t i = 0; i < count && i < FRAMES_SHOWN; i++) {
		const json_t *frame = json_array_get(frames, i);

		printf("    #%zu ", i);
		write_member(stdout, "", frame, "function");
		fputs(has(frame, "function") ? "  " : "", stdout);
		write_location(stdout, frame, false);
		putchar('\n');
	}
	if (count > FRAMES_SHOWN)
		printf("    and %zu more\n", count - FRAMES_SHOWN);
}

static void write_report(const json_t *found)
{
	const json_t *access = member(found, "access");

	write_member(stdout, "  ", found, "tool");
	if (has(access, "size")) {
		write_member(stdout, ": ", access, "type");
		printf(" of size %lld", integer_at(access, "size"));
	} else if (has(found, "headline")) {
		write_member(stdout, ": ", found, "headline");
	}
	putchar('\n');
	write_stack(NULL, member(found, "frames"));
	if (has(found, "cause")) {
		fputs("  caused by ", stdout);
		write_bug(member(found, "cause"));
		putchar('\n');
		write_stack(NULL, member(found, "cause.frames"));
	}
	write_stack("the other access", member(found, "other_access_frames"));
	write_stack("freed", member(found, "free_frames"));
	write_stack("allocated", member(found, "allocation_frames"));
	if (has(found, "dedup_token"))
		write_member(stdout, "  token ", found, "dedup_token");
	else
		fputs("  no token, because the report does not say where the program was", stdout);
	putchar('\n');
}

static void write_status(const json_t *record)
{
	const json_t *found = member(record, "sanitizer");
	const json_t *result = member(record, "result");
	const json_t *runs = member(record, "runs");

	write_member(stdout, "", record, "status");
	if (has(found, "bug_class")) {
		fputs(": ", stdout);
		write_bug(found);
		if (has(found, "cause")) {
			fputs(", caused by ", stdout);
			write_bug(member(found, "cause"));
		}
	} else if (has(record, "reason")) {
		write_member(stdout, ": ", record, "message");
	} else if (has(record, "fault")) {
		fputs(": ", stdout);
		write_signal(stdout, member(record, "fault"));
	} else if (has(result, "signal")) {
		fputs(": ", stdout);
		write_signal(stdout, result);
	} else if (result && !json_is_null(result)) {
		printf(": exit %lld", integer_at(result, "exit_code"));
	}
	if (integer_at(runs, "total") > 1)
		printf("; %lld of %lld runs crashed (%.0f%%)", integer_at(runs, "crash"),
		       integer_at(runs, "total"), 100 * json_number_value(member(runs, "rate")));
}

/* Returns a caveat that the record's status does not show, or NULL. */
static const char *find_caveat(const json_t *record)
{
	if (is_true_at(record, "service.died_earlier"))
		return "the server had died since the connection before";
	if (is_true_at(record, "service.needs_earlier_inputs"))
		return "only after the inputs before it";
	if (!member_equals(record, "status", "clean"))
		return NULL;
	if (has(record, "sanitizer.candidate"))
		return "stderr has a report that is not believed";
	return is_true_at(record, "service.died") ? "the server ended" : NULL;
}

static void write_headline(const json_t *record)
{
	write_member(stdout, "", record, "input");
	fputs(has(record, "input") ? ": " : "", stdout);
	write_status(record);
	if (find_caveat(record))
		printf("; %s", find_caveat(record));
	if (has(record, "service.earlier_death")) {
		fputs(" (", stdout);
		write_status(member(record, "service.earlier_death"));
		putchar(')');
	}
	if (has(record, "fixed")) {
		fputs(is_true_at(record, "fix_confirmed") ? "; fix confirmed: "
							  : "; fix not confirmed: ",
		      stdout);
		write_status(member(record, "fixed"));
	}
	FOR_EACH (expectation, member(record, "expectations"))
		if (!is_true_at(expectation, "met"))
			write_member(stdout, "; expected ", expectation, "expect");
	putchar('\n');
}

static bool print_record_error(const json_t *record)
{
	const json_t *error = member(record, "error");
	const char *message = text_at(error, "message");
	const char *input = text_at(record, "input");

	if (!error)
		return false;
	if (strstr(message, input))
		print_message("%s", message);
	else
		print_message("%s: %s", input, message);
	report_print_hint(error);
	return true;
}

static void write_candidate(const json_t *record)
{
	const json_t *candidate = member(record, "sanitizer.candidate");
	const bool is_not_reproduced = member_equals(record, "reason", "not_reproduced");
	const bool is_on_stderr = member_equals(candidate, "source", "stderr");

	fputs(is_on_stderr ? "  only on stderr, so not believed: " : "  not confirmed: ", stdout);
	write_bug(candidate);
	puts(member_equals(candidate, "source", "fault") || is_not_reproduced
		     ? ""
		     : " (see --trust-stderr)");
}

static void write_fault(const json_t *record)
{
	const json_t *fault = member(record, "fault");

	if (is_true_at(fault, "in_child"))
		puts("  the fault was in a child process");
	if (is_true_at(fault, "stack_scanned") && member_equals(record, "sanitizer.tool", "native"))
		puts("  frame 0 has no unwind tables, so its caller was found by searching the stack");
	if (has(fault, "no_stack") && !has(record, "sanitizer.tool")) {
		write_member(stdout, "  no stack: ", fault, "no_stack");
		putchar('\n');
	}
}

void repro_view_record(const json_t *record)
{
	const json_t *found = member(record, "sanitizer");
	const json_t *service = member(record, "service");

	if (print_record_error(record))
		return;
	write_headline(record);
	if (has(found, "tool"))
		write_report(found);
	write_fault(record);
	if (has(found, "candidate"))
		write_candidate(record);
	if (has(record, "service"))
		printf("  the server replied with %s, and %s\n",
		       format_member(service, "reply_bytes", format_size).text,
		       is_true_at(service, "died") ? "died" : "did not die");
}

void repro_view_line(const json_t *record)
{
	bool is_notable = !member_equals(record, "status", "clean") || has(record, "fixed") ||
			  find_caveat(record);

	FOR_EACH (expectation, member(record, "expectations"))
		is_notable |= !is_true_at(expectation, "met");
	if (!print_record_error(record) && is_notable)
		write_headline(record);
}

static void add_group(struct table *table, const json_t *group)
{
	const json_t *smallest = member(group, "smallest");

	table_add(table, format_member(group, "count", format_number).text);
	if (!has(group, "bug_class"))
		write_signal(table->cells, group);
	table_add(table, text_at(group, "bug_class"));
	if (has(group, "frame"))
		write_site(table->cells, group, member(group, "frame"));
	if (has(group, "frame") && has(group, "cause.frame")) {
		fputs(", from ", table->cells);
		write_site(table->cells, member(group, "cause"), member(group, "cause.frame"));
	}
	table_add(table, has(group, "frame") ? "" : "-");
	write_member(table->cells, "", smallest, "input");
	fprintf(table->cells, " (%s)", format_member(smallest, "input_bytes", format_size).text);
	table_end_row(table);
}

int repro_view_summary(const json_t *summary, struct vitro_error *err)
{
	const json_t *groups = member(summary, "groups");
	size_t distinct = 0;
	struct table table;

	FOR_EACH (group, groups)
		distinct += has(group, "dedup_token");
	printf("%s%lld input%s: %lld crashed (%zu distinct",
	       integer_at(summary, "clean") < integer_at(summary, "inputs") ? "\n" : "",
	       integer_at(summary, "inputs"), integer_at(summary, "inputs") == 1 ? "" : "s",
	       integer_at(summary, "crash"), distinct);
	if (integer_at(summary, "ungrouped") > 0)
		printf(", and %lld with no stack to tell them apart",
		       integer_at(summary, "ungrouped"));
	printf("), %lld clean, %lld incomplete", integer_at(summary, "clean"),
	       integer_at(summary, "incomplete"));
	if (integer_at(summary, "errors") > 0)
		printf(", %lld not run", integer_at(summary, "errors"));
	if (integer_at(summary, "late_deaths") > 0)
		printf("; the server also died between inputs, %lld time%s",
		       integer_at(summary, "late_deaths"),
		       integer_at(summary, "late_deaths") == 1 ? "" : "s");
	if (integer_at(summary, "unmet") > 0)
		printf("; %lld not as expected", integer_at(summary, "unmet"));
	putchar('\n');
	if (json_array_size(groups) == 0)
		return 0;
	putchar('\n');
	TRY(table_open(&table, "COUNT\tCLASS\tSITE\tSMALLEST INPUT", err));
	FOR_EACH (group, groups)
		add_group(&table, group);
	return table_print(&table, err);
}

static void write_rate(const char *before, const json_t *rate)
{
	printf("%s%lld of %lld runs", before, integer_at(rate, "crash"), integer_at(rate, "total"));
}

static void write_why_not_minimized(const json_t *minimized)
{
	if (member_equals(minimized, "outcome", "no_token"))
		fputs("its crash has no stack to tell it from others", stdout);
	else if (member_equals(minimized, "outcome", "interrupted"))
		fputs("interrupted", stdout);
	else if (has(minimized, "after"))
		write_rate("the result crashed in the same way in ", member(minimized, "after"));
	else
		write_rate("it crashed in the same way in ", member(minimized, "before"));
}

void repro_view_minimized(const json_t *group)
{
	const json_t *minimized = member(group, "minimized");
	const json_t *after = member(minimized, "after");

	write_member(stdout, "", group, "smallest.input");
	if (!has(minimized, "path")) {
		fputs(": not minimized: ", stdout);
		write_why_not_minimized(minimized);
		putchar('\n');
		return;
	}
	printf(": minimized from %s to %s",
	       format_member(group, "smallest.input_bytes", format_size).text,
	       format_member(minimized, "bytes", format_size).text);
	write_member(stdout, ", in ", minimized, "path");
	if (integer_at(after, "crash") < integer_at(after, "total"))
		write_rate("; it crashes in ", after);
	if (member_equals(minimized, "outcome", "timeout"))
		fputs("; stopped early by --minimize-timeout", stdout);
	puts(member_equals(minimized, "outcome", "interrupted") ? "; interrupted" : "");
}

int repro_view_parsed(const json_t *report, struct vitro_error *err)
{
	const json_t *found = member(report, "sanitizer");

	(void)err;
	if (has(found, "tool")) {
		write_bug(found);
		putchar('\n');
		write_report(found);
	} else {
		puts("no report");
	}
	if (integer_at(report, "reports") > 1)
		printf("that is the first of %lld reports\n", integer_at(report, "reports"));
	if (has(report, "failure")) {
		write_member(stdout, "a sanitizer failed: ", report, "failure");
		putchar('\n');
	}
	return 0;
}
