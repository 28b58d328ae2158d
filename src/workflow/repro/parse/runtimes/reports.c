#include "workflow/repro/parse/runtimes/reader.h"

static const struct {
	read_line_fn *read;
	complete_report_fn *complete;
} formats[READER_COUNT] = {
	{ hs_err_read_line, NULL },	   { python_read_line, NULL },
	{ faulthandler_read_line, NULL },  { node_read_line, node_complete },
	{ rust_read_line, rust_complete }, { go_read_line, go_complete },
	{ jvm_read_line, NULL },	   { abort_read_line, NULL },
	{ jvm_trace_read_line, NULL },
};

void runtime_reports_release(struct runtime_reports *reports)
{
	report_release(&reports->first);
	report_release(&reports->last);
	report_release(&reports->handled);
	reports->count = 0;
}

void runtime_parser_begin(struct runtime_parser *parser)
{
	for (size_t i = 0; i < READER_COUNT; i++)
		parser->readers[i] =
			(struct reader){ .parser = parser, .complete = formats[i].complete };
}

int runtime_parser_read(struct runtime_parser *parser, struct slice line)
{
	bool is_taken = false;

	parser->line_number++;
	for (size_t i = 0; i < READER_COUNT; i++) {
		const int status = formats[i].read(&parser->readers[i], line);

		TRY(status);
		/* An hs_err file quotes the process's memory, which may hold any report. */
		if (status == LINE_TAKEN && formats[i].read == hs_err_read_line)
			return 1;
		is_taken |= status == LINE_TAKEN;
	}
	return is_taken;
}

int runtime_parser_finish(struct runtime_parser *parser)
{
	for (size_t i = 0; i < READER_COUNT; i++)
		TRY(reader_submit(&parser->readers[i]));
	return 0;
}

void runtime_parser_release(struct runtime_parser *parser)
{
	for (size_t i = 0; i < READER_COUNT; i++) {
		report_release(&parser->readers[i].report);
		stack_release(&parser->readers[i].pending);
		buffer_release(&parser->readers[i].held);
	}
}
