/*
 * Reads the JVM's two reports: an uncaught exception with its causes, and the hs_err file of a
 * fatal error. A stack trace with no "Exception in thread" was printed by the program, which
 * either caught the exception or has its own handler for uncaught ones.
 */
#include "base/text/ascii.h"
#include "workflow/repro/parse/runtimes/reader.h"

#define UNCAUGHT "Exception in thread \""

enum state { OUTSIDE, IN_MESSAGE, IN_FRAMES, EXPECTS_ERROR, IN_SUMMARY, IN_DETAILS };

static enum frame_origin origin_of(struct slice method)
{
	static const char *const packages[] = { "java.",    "javax.",	"jdk.",
						"sun.",	    "com.sun.", "kotlin.",
						"kotlinx.", "scala.",	"clojure.lang." };

	for (size_t i = 0; i < ARRAY_SIZE(packages); i++)
		if (slice_starts(method, packages[i]))
			return FRAME_OF_RUNTIME;
	return FRAME_OF_PROGRAM;
}

/* Reads "at LOADER/MODULE/METHOD(FILE:LINE)". The first two parts are optional. */
static bool read_frame(struct slice line, struct frame_text *frame)
{
	if ((!slice_skip_past(&line, "\tat ") && !slice_skip_past(&line, "  at ")) ||
	    !slice_find(line, "("))
		return false;
	*frame = (struct frame_text){ .whole = line,
				      .function = slice_after_last(slice_before(line, "("), '/') };
	slice_skip_past(&line, "(");
	frame->place = slice_before(line, ")");
	if (slice_is(frame->place, "Native Method") || slice_is(frame->place, "Unknown Source"))
		frame->place.size = 0;
	frame->origin = origin_of(frame->function);
	return true;
}

static struct bug_class class_of(struct slice exception)
{
	return bug_class_of_type(slice_before(slice_before(exception, ":"), " "));
}

static int begin_exception(struct reader *reader, struct slice header, struct slice exception)
{
	const bool is_main =
		!slice_starts(header, UNCAUGHT) || slice_starts(header, UNCAUGHT "main\"");
	const bool is_echo = reader_input_has(reader, header);

	/* A message may quote an input that imitates a report. */
	if (is_echo && reader->state == IN_MESSAGE && !reader->report.is_echo)
		return LINE_TAKEN;
	TRY(reader_open(reader, TOOL_JVM, is_main ? ENDS_PROCESS : ENDS_THREAD));
	TRY(reader_set_headline(reader, class_of(exception), exception));
	reader->report.is_echo = is_echo;
	reader->state = IN_MESSAGE;
	reader->is_report = true;
	return LINE_TAKEN;
}

/* The causes of a suppressed exception are indented. The last of the others is the root cause. */
static int read_trace(struct reader *reader, struct slice line)
{
	const struct slice before = slice_before(line, "Caused by: ");
	struct frame_text frame;

	if (read_frame(line, &frame)) {
		TRY(reader_add_frame(reader, &frame));
		reader->report.has_backtrace = true;
		reader->state = reader_saw_only_echo(reader) ? IN_MESSAGE : IN_FRAMES;
	} else if (slice_find(line, "... ") && slice_ends(line, " more")) {
		reader->state = reader_saw_only_echo(reader) ? IN_MESSAGE : IN_FRAMES;
	} else if (reader->state == IN_MESSAGE && reader_saw_only_echo(reader)) {
		return 0;
	} else if (slice_skip_past(&line, "Caused by: ") && !slice_ends(before, "\t") &&
		   !slice_ends(before, "  ")) {
		if (!slice_starts(line, "[CIRCULAR"))
			reader_begin_cause(reader, class_of(line));
		reader->state = IN_MESSAGE;
	} else if (before.at != line.at || slice_find(line, "Suppressed: ")) {
		reader->stack = NULL;
		reader->state = IN_MESSAGE;
	} else {
		return reader->state == IN_FRAMES ? reader_submit(reader) : 0;
	}
	return LINE_TAKEN;
}

int jvm_read_line(struct reader *reader, struct slice line)
{
	struct slice rest = line;

	if (slice_find(line, " thrown from the UncaughtExceptionHandler ") &&
	    slice_skip_past(&rest, "Exception: "))
		return begin_exception(reader, rest, rest);
	if (!slice_skip_past(&rest, UNCAUGHT))
		return reader->state == OUTSIDE ? 0 : read_trace(reader, line);
	/* Threads that fail together write their names before either writes its exception. */
	while (slice_skip_past(&rest, "\" ") && slice_skip(&rest, UNCAUGHT))
		continue;
	return begin_exception(reader, line_from(line, UNCAUGHT), rest);
}

/* Returns the line from the qualified name of an exception on, or an empty slice. */
static struct slice find_exception(struct slice line)
{
	if (!slice_find(line, "Exception") && !slice_find(line, "Error"))
		return slice_of("");
	for (struct slice rest = line; rest.size > 0;) {
		struct slice word = slice_split(&rest, ' ');

		if ((slice_cut_end(&word, ":") || rest.size == 0) && slice_find(word, ".") &&
		    (slice_ends(word, "Exception") || slice_ends(word, "Error")))
			return slice_between(word.at, slice_end(line));
	}
	return slice_of("");
}

/* It takes no line, since a program can print such a trace at any time. */
int jvm_trace_read_line(struct reader *reader, struct slice line)
{
	const struct slice exception = find_exception(line);

	if (exception.size > 0 && !slice_find(line, "Caused by: ") &&
	    !slice_find(line, "Suppressed: ")) {
		TRY(reader_open(reader, TOOL_JVM, ENDS_PROCESS));
		reader->report.may_be_caught = true;
		reader->state = IN_MESSAGE;
		return reader_set_headline(reader, class_of(exception), exception);
	}
	if (reader->state == OUTSIDE)
		return 0;
	TRY(read_trace(reader, line));
	/* Node and .NET indent their frames with spaces. */
	reader->is_report |= reader->report.has_backtrace && slice_find(line, "\tat ");
	return 0;
}

/* Reads "C  [MODULE+0x12]  FUNCTION+0x3", where V in place of C means the JVM's own code. */
static void read_native_frame(struct slice text, bool is_jvm, struct frame_text *frame)
{
	struct slice offset = slice_before(text, "]");

	frame->module = slice_before(offset, "+0x");
	if (slice_skip_past(&offset, "+0x") && slice_find(text, "]"))
		frame->offset = strtoull(offset.at, NULL, 16);
	if (slice_skip_past(&text, "]"))
		frame->function = slice_before(text, "+0x");
	frame->origin =
		is_jvm || slice_starts(frame->module, "libjli") ? FRAME_OF_RUNTIME : FRAME_NATIVE;
}

/* An interpreted method is "j  METHOD(TYPES)", and a compiled one "J ID TIER METHOD(TYPES)". */
static int read_hs_err_frame(struct reader *reader, struct slice line)
{
	struct frame_text frame = { .whole = line };

	if (slice_skip(&line, "C  [") || slice_skip(&line, "V  [")) {
		read_native_frame(line, frame.whole.at[0] == 'V', &frame);
	} else if (slice_skip(&line, "j  ") || slice_skip(&line, "J ")) {
		frame.function = slice_after_last(slice_before(line, "("), ' ');
		frame.origin = origin_of(frame.function);
	} else {
		return 0;
	}
	return reader_add_frame(reader, &frame);
}

static int read_hs_err_details(struct reader *reader, struct slice line)
{
	struct stack *stack = &reader->report.stacks[STACK_CRASH];

	if (slice_is(line, "END."))
		return reader_submit(reader);
	if (slice_starts(line, "Native frames: ") ||
	    (slice_starts(line, "Java frames: ") && !stack_site(stack))) {
		stack_release(stack);
		reader->stack = stack;
	} else if (slice_starts(line, "Java frames: ") || slice_starts(line, "siginfo: ") ||
		   slice_starts(line, "-----")) {
		reader->stack = NULL;
	} else {
		TRY(read_hs_err_frame(reader, line));
	}
	return LINE_TAKEN;
}

/* The summary is also written to stdout. The details quote the process's memory. */
int hs_err_read_line(struct reader *reader, struct slice line)
{
	struct slice rest = line;

	if (slice_ends(line,
		       "# A fatal error has been detected by the Java Runtime Environment:") ||
	    slice_ends(line, "memory for the Java Runtime Environment to continue.")) {
		TRY(reader_open(reader, TOOL_JVM, ENDS_WITH_SIGNAL));
		reader->state = EXPECTS_ERROR;
	} else if (reader->state == IN_DETAILS) {
		return read_hs_err_details(reader, line);
	} else if (reader->state == IN_SUMMARY && slice_starts(line, "---------------  ")) {
		reader->state = IN_DETAILS;
		reader->stack = NULL;
	} else if (reader->state == IN_SUMMARY && slice_skip_past(&rest, "# ")) {
		return read_hs_err_frame(reader, rest);
	} else if (reader->state == EXPECTS_ERROR && slice_skip_past(&rest, "# ")) {
		rest = slice_trim(rest);
		reader->state = IN_SUMMARY;
		reader->is_report = true;
		reader_check_echo(reader, rest);
		return reader_set_headline(reader, bug_class_of_message("jvm", rest), rest);
	}
	return 0;
}
