/*
 * Reads the one line that the C or C++ library writes before it aborts:
 *
 *	PROGRAM: FILE:LINE: FUNCTION: Assertion `EXPRESSION' failed.		glibc, libstdc++
 *	Assertion failed: EXPRESSION (FILE: FUNCTION: LINE)			musl
 *	terminate called after throwing an instance of 'TYPE'			libstdc++
 *	libc++abi: terminating due to uncaught exception of type TYPE: WHAT	libc++
 */
#include "base/text/ascii.h"
#include "workflow/repro/parse/runtimes/reader.h"

enum state { OUTSIDE, EXPECTS_WHAT };

static int begin_report(struct reader *reader, enum tool tool, struct bug_class class,
			struct slice text)
{
	TRY(reader_open(reader, tool, ENDS_WITH_SIGNAL));
	reader->is_report = true;
	reader_check_echo(reader, text);
	return reader_set_headline(reader, class, text);
}

static int add_assertion(struct reader *reader, struct slice headline,
			 const struct frame_text *frame)
{
	struct report *report = &reader->report;

	TRY(begin_report(reader, TOOL_LIBC, bug_class_named("assertion-failure"), headline));
	reader->stack = &report->place;
	TRY(reader_add_frame(reader, frame));
	reader->stack = &report->stacks[STACK_CRASH];
	TRY(reader_add_frame(reader, frame));
	return reader_submit(reader);
}

static int read_glibc_assertion(struct reader *reader, struct slice line)
{
	const struct slice before = slice_before(line, ": Assertion ");
	struct frame_text frame = { 0 };

	/* The last ":LINE: " is the one, since a timestamp may look the same. */
	for (struct slice rest = before; slice_skip_past(&rest, ":");) {
		struct slice after = rest;

		if (!slice_skip_any(&after, DIGITS) || !(slice_starts(after, ": ") || !after.size))
			continue;
		frame.place = slice_between(line.at, after.at);
		slice_skip(&after, ": ");
		frame.function = after;
	}
	if (frame.place.size == 0)
		return 0;
	while (slice_skip_past(&frame.place, ": "))
		continue;
	frame.function = slice_before(frame.function, " [with ");
	return add_assertion(reader, slice_between(slice_end(before) + 2, slice_end(line)), &frame);
}

static int read_musl_assertion(struct reader *reader, struct slice text)
{
	struct slice place = slice_after_last(text, '('), rest = place;
	struct frame_text frame = { .place = slice_before(place, ": ") };

	if (!slice_skip_past(&rest, ": "))
		return 0;
	frame.function = slice_before(rest, ": ");
	if (!slice_skip_past(&rest, ": ") || !slice_skip_number(&rest, &frame.line) ||
	    !slice_is(rest, ")"))
		return 0;
	return add_assertion(reader, text, &frame);
}

static int read_what(struct reader *reader, struct slice what)
{
	AUTO_FREE char *headline =
		format_text("%s: %.*s", reader->report.headline, (int)what.size, what.at);

	if (!headline)
		return -1;
	TRY(reader_set_headline(reader, reader->report.class, slice_of(headline)));
	TRY(reader_submit(reader));
	return LINE_TAKEN;
}

int abort_read_line(struct reader *reader, struct slice line)
{
	struct slice text, type = line;

	if (reader->state == EXPECTS_WHAT && slice_skip_past(&type, "  what():  "))
		return read_what(reader, type);
	reader->state = OUTSIDE;
	if (slice_ends(line, "' failed.") && slice_find(line, ": Assertion "))
		return read_glibc_assertion(reader, line);
	if ((text = line_from(line, "Assertion failed: ")).size > 0)
		return read_musl_assertion(reader, text);
	if ((type = text = line_from(line, "terminate called ")).size > 0) {
		const bool has_type = slice_skip_past(&type, "after throwing an instance of '");

		if (!has_type && !slice_ends(text, "without an active exception"))
			return 0;
		TRY(begin_report(reader, TOOL_CXX,
				 has_type ? bug_class_of_type(slice_before(type, "'"))
					  : bug_class_named("terminate"),
				 text));
		reader->state = EXPECTS_WHAT;
	} else if ((type = text = line_from(line, "terminating ")).size > 0 &&
		   slice_skip_past(&type, " uncaught exception of type ")) {
		TRY(begin_report(reader, TOOL_CXX, bug_class_of_type(slice_before(type, ": ")),
				 text));
		return LINE_TAKEN;
	}
	return 0;
}
