#include "workflow/repro/parse/runtimes/reader.h"

/* Bounds the time spent on a large input. After that, all text is assumed to be an echo. */
#define MAX_BYTES_SEARCHED (UINT64_C(4) << 30)

/* A second report that begins in the same line is in the message of Python's or Node's. */
static bool is_earlier(const struct report *report, const struct report *than)
{
	return report->line_number == than->line_number ? report->tool < than->tool
							: report->line_number < than->line_number;
}

/* Readers submit a report only when their next one begins, so the order is that of the lines. */
static void keep_first_and_last(struct runtime_reports *reports, struct report *report)
{
	if (report->may_be_caught) {
		if (!report->is_echo)
			report_swap(&reports->handled, report);
		return;
	}
	if (reports->count > 0 && report->is_echo != reports->first.is_echo) {
		if (report->is_echo)
			return;
		runtime_reports_release(reports);
	}
	if (report->has_backtrace && !report->is_echo)
		reports->tools_with_backtrace |= 1U << report->tool;
	if (reports->count++ == 0 || is_earlier(report, &reports->first))
		report_swap(&reports->first, report);
	if (report->line_number > reports->last.line_number)
		report_swap(&reports->last, report);
}

int reader_submit(struct reader *reader)
{
	struct report *report = &reader->report;

	if (reader->is_report) {
		report->is_echo |= reader_saw_only_echo(reader);
		if (reader->complete)
			TRY(reader->complete(report));
		keep_first_and_last(reader->parser->reports, report);
	}
	report_release(report);
	stack_release(&reader->pending);
	reader->is_report = reader->has_dropped_echo = reader->has_kept_frame = false;
	reader->state = 0;
	reader->stack = NULL;
	return 0;
}

int reader_open(struct reader *reader, enum tool tool, enum ending ending)
{
	TRY(reader_submit(reader));
	reader->report.tool = tool;
	reader->report.ending = ending;
	reader->report.class = bug_class_named("unknown-crash");
	reader->report.line_number = reader->parser->line_number;
	reader->stack = &reader->report.stacks[STACK_CRASH];
	return 0;
}

int reader_set_headline(struct reader *reader, struct bug_class class, struct slice headline)
{
	free(reader->report.headline);
	reader->report.class = class;
	reader->report.headline = headline_excerpt(headline);
	return reader->report.headline ? 0 : -1;
}

bool reader_input_has(struct reader *reader, struct slice text)
{
	struct runtime_parser *parser = reader->parser;

	if (parser->input.size < text.size || text.size == 0)
		return false;
	parser->searched += parser->input.size;
	return parser->searched > MAX_BYTES_SEARCHED ||
	       memmem(parser->input.at, parser->input.size, text.at, text.size);
}

void reader_check_echo(struct reader *reader, struct slice header)
{
	reader->report.is_echo = reader_input_has(reader, header);
}

bool reader_saw_only_echo(const struct reader *reader)
{
	return reader->has_dropped_echo && !stack_site(&reader->report.stacks[STACK_CRASH]);
}

/* One frame of the program's that the input does not contain shows that a stack is no echo. */
int reader_add_frame(struct reader *reader, const struct frame_text *text)
{
	struct stack *stack = reader->stack;
	struct stack_frame *frame;

	reader->has_kept_frame = false;
	if (!stack || stack->count == STACK_MAX_FRAMES)
		return 0;
	if (text->origin == FRAME_OF_PROGRAM && !stack_site(stack) &&
	    reader_input_has(reader, text->whole)) {
		reader->has_dropped_echo = true;
		return 0;
	}
	reader->has_kept_frame = true;
	TRY(stack_add_place(stack, text->place.size ? text->place : slice_of("")));
	frame = &stack->frames[stack->count - 1];
	frame->origin = text->origin;
	frame->offset = text->offset;
	if (text->line)
		frame->line = text->line;
	if (!frame->module)
		TRY(stack_set_field(&frame->module, text->module));
	return stack_set_field(&frame->function, text->function);
}

void reader_begin_cause(struct reader *reader, struct bug_class class)
{
	reader->report.cause = class;
	reader->stack = &reader->report.stacks[STACK_CAUSE];
	stack_release(reader->stack);
}

int reader_hold(struct reader *reader, struct slice line)
{
	reader->held.size = 0;
	return buffer_append(&reader->held, line.at, line.size);
}

struct slice reader_held(const struct reader *reader)
{
	return (struct slice){ buffer_text(&reader->held), reader->held.size };
}
