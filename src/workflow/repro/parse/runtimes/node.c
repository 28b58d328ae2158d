/*
 * Node writes FILE:LINE, that line of source, a caret, the value with its stack and causes, and its
 * own version. A stack alone is not a report, since programs print those of errors that they
 * handle. vitro's hook writes "Uncaught " in place of the first three lines.
 */
#include "base/text/ascii.h"
#include "workflow/repro/parse/runtimes/reader.h"

#define CAUSE "  [cause]: "
#define HANDLED "Passed to an uncaughtException handler: "

enum state { OUTSIDE, AFTER_PLACE, AFTER_SOURCE, AFTER_CARET, IN_VALUE };

static bool ends_with_line_number(struct slice text)
{
	struct slice digits = slice_after_last(text, ':');

	return digits.size < text.size && slice_skip_any(&digits, DIGITS) && digits.size == 0;
}

/* Node's own modules are node:NAME, or before version 15 internal/NAME.js and NAME.js. */
static enum frame_origin origin_of(struct slice place)
{
	const bool is_file =
		slice_starts(place, "[eval]:") || slice_starts(place, "[stdin]:") ||
		(slice_find(place, "/") && !slice_starts(place, "node:") &&
		 !slice_starts(place, "internal/") && !slice_starts(place, "eval at "));

	return is_file ? FRAME_OF_PROGRAM : FRAME_OF_RUNTIME;
}

/* Reads "at FUNCTION (PLACE)" or "at PLACE". The error's properties may follow the last one. */
static bool read_frame(struct slice line, struct frame_text *frame)
{
	if (!slice_skip_past(&line, "    at "))
		return false;
	if (!slice_cut_end(&line, " {"))
		slice_cut_end(&line, ",");
	slice_skip(&line, "async ");
	*frame = (struct frame_text){ .whole = line, .place = line };
	if (slice_ends(line, ")") && slice_skip_past(&frame->place, " (")) {
		frame->function = slice_before(slice_before(line, " ("), " [as ");
		frame->place.size--;
	}
	slice_skip(&frame->place, "file://");
	frame->origin = origin_of(frame->place);
	return true;
}

/* As in "TypeError: ...", "Error [ERR_X]: ..." and "[Error: ...]". */
static struct slice type_of(struct slice value)
{
	slice_skip(&value, "[");
	return slice_before(slice_before(value, ":"), " ");
}

static int begin_value(struct reader *reader, struct slice value)
{
	reader->state = IN_VALUE;
	if (reader->report.place.count > 0)
		reader_check_echo(reader, reader_held(reader));
	TRY(reader_set_headline(reader, bug_class_of_type(type_of(value)), value));
	reader->report.is_overflow = slice_find(value, "Maximum call stack size exceeded");
	return LINE_TAKEN;
}

static int begin_at_place(struct reader *reader, struct slice line)
{
	const char *space = slice_starts(line, "/") ? NULL : slice_find(line, " /");
	struct slice place = space || slice_starts(line, "/")
				     ? slice_between(space ? space + 1 : line.at, slice_end(line))
				     : slice_after_last(line, ' ');

	TRY(reader_open(reader, TOOL_NODE, ENDS_PROCESS));
	reader->state = AFTER_PLACE;
	reader->margin = (size_t)(place.at - line.at);
	slice_skip(&place, "file://");
	TRY(stack_add_place(&reader->report.place, place));
	reader->report.place.frames->origin = origin_of(place);
	return reader_hold(reader, place);
}

static int read_value(struct reader *reader, struct slice line)
{
	struct slice rest = line;
	struct frame_text frame;

	if (!slice_find(slice_before(line, "    at "), CAUSE) && read_frame(line, &frame)) {
		reader->is_report |= reader->report.place.count > 0;
		TRY(reader_add_frame(reader, &frame));
		return LINE_TAKEN;
	}
	if (slice_skip_past(&rest, CAUSE)) {
		reader_begin_cause(reader, bug_class_of_type(type_of(rest)));
		return LINE_TAKEN;
	}
	if (slice_starts(slice_after_last(line, ' '), "v") && slice_find(line, "Node.js v")) {
		reader->is_report = true;
		return reader_submit(reader);
	}
	reader->is_report |= slice_find(line, " --trace-uncaught ...") != NULL;
	return ends_with_line_number(line) && reader->is_report ? begin_at_place(reader, line) : 0;
}

static int read_fatal_error(struct reader *reader, struct slice message)
{
	TRY(reader_open(reader, TOOL_NODE, ENDS_WITH_SIGNAL));
	TRY(reader_set_headline(reader, bug_class_named("heap-out-of-memory"), message));
	reader_check_echo(reader, message);
	reader->is_report = true;
	return reader_submit(reader);
}

int node_read_line(struct reader *reader, struct slice line)
{
	const size_t margin = reader->margin < line.size ? reader->margin : line.size;
	const struct slice text = slice_between(line.at + margin, slice_end(line));
	struct slice rest = line;

	if (slice_skip(&rest, "Uncaught ") || slice_skip(&rest, HANDLED)) {
		TRY(reader_open(reader, TOOL_NODE, ENDS_PROCESS));
		reader->report.may_be_caught = slice_starts(line, HANDLED);
		return begin_value(reader, rest);
	}
	if (slice_ends(line, " out of memory") && slice_find(line, "Allocation failed - ") &&
	    slice_skip_past(&rest, "FATAL ERROR: "))
		return read_fatal_error(reader, rest);
	if (reader->state == IN_VALUE)
		return read_value(reader, line);
	if (reader->state != OUTSIDE && text.size == 0)
		return 0;
	/* There is no caret for a very long line. */
	if (reader->state == AFTER_CARET ||
	    (reader->state == AFTER_SOURCE && slice_ends(type_of(text), "Error")))
		return begin_value(reader, text);
	if (reader->state != OUTSIDE && slice_ends(line, "^"))
		reader->state = AFTER_CARET;
	else if (ends_with_line_number(line) && !slice_find(line, "  at "))
		return begin_at_place(reader, line);
	else
		reader->state = reader->state == AFTER_PLACE ? AFTER_SOURCE : OUTSIDE;
	return 0;
}

/* A value that is not an Error has no stack, and its text is no type. */
int node_complete(struct report *report)
{
	struct stack *stack = &report->stacks[STACK_CRASH];

	if (report->place.count > 0 && stack->count == 0 && !report->is_echo &&
	    !ends_with(report->class.name, "-error"))
		report->class = bug_class_named("thrown-value");
	if (!stack_site(stack) && stack_site(&report->place) && !report->is_echo)
		return stack_take_first(stack, &report->place);
	return 0;
}
