/*
 * A traceback has the innermost frame last, and the exception after it. A chain has the root cause
 * first. The members of an exception group follow the group, behind a margin of "| ".
 */
#include "workflow/repro/parse/runtimes/reader.h"

#define TRACEBACK "Traceback (most recent call last):"

enum state {
	OUTSIDE,
	EXPECTS_TRACEBACK, /* after a thread's name, or the sentence that links a chain */
	IN_TRACEBACK,
	IN_MEMBER, /* the traceback of a group's member */
	AFTER_EXCEPTION,
	IN_FATAL_ERROR,
	IN_CURRENT_THREAD,
};

/* The library is in lib/python3.N, or lib/pypy3.N, and installed packages are below that. */
static bool is_standard_library(struct slice file)
{
	if (slice_starts(file, "<frozen "))
		return true;
	if (slice_find(file, "/site-packages/") || slice_find(file, "/dist-packages/"))
		return false;
	return (slice_skip_past(&file, "/lib/python") || slice_skip_past(&file, "/lib64/python") ||
		slice_skip_past(&file, "/lib/pypy")) &&
	       slice_skip_any(&file, "0123456789.");
}

/* Reads `File "NAME", line N, in FUNCTION`. faulthandler writes it without the second comma. */
static bool read_frame(struct slice line, struct frame_text *frame)
{
	const char *start = slice_find(line, "  File \"");
	struct slice rest = line;

	if (!start)
		return false;
	slice_skip_past(&rest, "  File \"");
	*frame = (struct frame_text){ .whole = slice_between(start + 2, slice_end(line)),
				      .place = slice_before(rest, "\", line ") };
	if (!slice_skip_past(&rest, "\", line ") || !slice_skip_number(&rest, &frame->line) ||
	    !(slice_skip(&rest, ", in ") || slice_skip(&rest, " in ")))
		return false;
	frame->function = rest;
	frame->origin = is_standard_library(frame->place) ? FRAME_OF_RUNTIME : FRAME_OF_PROGRAM;
	return true;
}

static int begin_traceback(struct reader *reader, struct slice before)
{
	const bool is_member = reader->is_report && (slice_ends(before, "| ") ||
						     slice_ends(before, "| Exception Group "));

	if (!is_member && reader->state != EXPECTS_TRACEBACK)
		TRY(reader_open(reader, TOOL_PYTHON, ENDS_PROCESS));
	stack_release(&reader->pending);
	reader->stack = &reader->pending;
	reader->state = is_member ? IN_MEMBER : IN_TRACEBACK;
	reader->margin = before.size;
	return LINE_TAKEN;
}

static void offer_cause(struct report *report, struct bug_class class, struct stack *stack)
{
	if (report->cause.name[0] || strstr(class.name, "exception-group"))
		return;
	report->cause = class;
	stack_move(&report->stacks[STACK_CAUSE], stack);
}

static int read_exception(struct reader *reader, struct slice text)
{
	const struct bug_class class = bug_class_of_type(slice_before(text, ":"));
	struct report *report = &reader->report;
	const bool is_member = reader->state == IN_MEMBER;

	reader->state = AFTER_EXCEPTION;
	stack_reverse(&reader->pending);
	if (is_member) {
		offer_cause(report, class, &reader->pending);
		return LINE_TAKEN;
	}
	if (reader->is_report)
		offer_cause(report, report->class, &report->stacks[STACK_CRASH]);
	reader->is_report = true;
	stack_move(&report->stacks[STACK_CRASH], &reader->pending);
	TRY(reader_set_headline(reader, class, text));
	return LINE_TAKEN;
}

static int read_traceback(struct reader *reader, struct slice line)
{
	struct frame_text frame;

	/* The exception's message may look like a frame too, but further to the right. */
	if (read_frame(line, &frame) && (size_t)(frame.whole.at - line.at) <= reader->margin + 2) {
		reader->margin = (size_t)(frame.whole.at - line.at) - 2;
		if (reader->pending.count == STACK_MAX_FRAMES)
			stack_drop_first(&reader->pending, STACK_MAX_FRAMES / 4);
		TRY(reader_add_frame(reader, &frame));
	} else if (line.size > reader->margin && line.at[reader->margin] != ' ') {
		return read_exception(reader,
				      slice_between(line.at + reader->margin, slice_end(line)));
	}
	return LINE_TAKEN;
}

int python_read_line(struct reader *reader, struct slice line)
{
	if (reader->state == IN_TRACEBACK || reader->state == IN_MEMBER)
		return read_traceback(reader, line);
	if (slice_ends(line, TRACEBACK))
		return begin_traceback(reader, slice_before(line, TRACEBACK));
	if (slice_ends(line, ":") && slice_find(line, "Exception in thread ")) {
		TRY(reader_open(reader, TOOL_PYTHON, ENDS_THREAD));
		reader->state = EXPECTS_TRACEBACK;
	} else if (reader->is_report && (slice_ends(line, "cause of the following exception:") ||
					 slice_ends(line, "another exception occurred:"))) {
		reader->state = EXPECTS_TRACEBACK;
	}
	return 0;
}

/* faulthandler lists every thread, each with its innermost frame first. */
int faulthandler_read_line(struct reader *reader, struct slice line)
{
	struct slice rest = line;
	struct frame_text frame;

	if (slice_skip_past(&rest, "Fatal Python error: ")) {
		TRY(reader_open(reader, TOOL_PYTHON, ENDS_WITH_SIGNAL));
		reader_check_echo(reader, line_from(line, "Fatal Python error: "));
		reader->state = IN_FATAL_ERROR;
		return reader_set_headline(reader, bug_class_of_message("python", rest), rest);
	}
	if (reader->state == OUTSIDE)
		return 0;
	if (slice_ends(line, "(most recent call first):")) {
		if (reader->state == IN_CURRENT_THREAD)
			return reader_submit(reader);
		reader->is_report = true;
		if (slice_find(line, "Current thread ") || slice_find(line, "Stack ("))
			reader->state = IN_CURRENT_THREAD;
	} else if (reader->state == IN_CURRENT_THREAD && read_frame(line, &frame)) {
		return reader_add_frame(reader, &frame);
	} else if (reader->report.stacks[STACK_CRASH].count > 0 && !reader_saw_only_echo(reader)) {
		return reader_submit(reader);
	}
	return 0;
}
