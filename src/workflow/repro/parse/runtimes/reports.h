/* Finds the crash reports of Python, Node, Rust, Go, the JVM and the C and C++ libraries. */
#pragma once

#include "base/buffer.h"
#include "workflow/repro/parse/report.h"

/* An echo is kept only while there is no other report. */
struct runtime_reports {
	struct report first;
	struct report last; /* empty unless there are several */
	size_t count;
	struct report handled;	       /* the last that may_be_caught. It is not counted */
	unsigned tools_with_backtrace; /* a bit for each tool that has one which is no echo */
};

/* The state of one format's reader. See reader.h. */
struct reader {
	struct runtime_parser *parser;
	int (*complete)(struct report *report); /* optional; runs before a report is submitted */
	struct report report;
	bool is_report; /* enough of it has been seen */
	bool has_dropped_echo;
	bool has_kept_frame;  /* the latest one */
	int state;	      /* 0 outside a report */
	size_t margin;	      /* the width of the prefix on its lines */
	struct stack *stack;  /* where frames go, or NULL to skip them */
	struct stack pending; /* frames whose role is not known yet */
	struct buffer held;
};

#define READER_COUNT 9

struct runtime_parser {
	struct runtime_reports *reports;
	struct slice input; /* of the program, which may have echoed it */
	uint64_t searched;  /* how many bytes of it have been searched in all */
	size_t line_number;
	struct reader readers[READER_COUNT];
};

void runtime_reports_release(struct runtime_reports *reports);
/* Applies Rust's rules for the program's own frames to a native stack. */
void rust_mark_library_frames(struct stack *stack);

/* `parser` starts zeroed but for `reports` and `input`, and must not move. */
void runtime_parser_begin(struct runtime_parser *parser);
/* Returns 1 if the line is part of a report, and may contain any text. */
int runtime_parser_read(struct runtime_parser *parser, struct slice line);
int runtime_parser_finish(struct runtime_parser *parser);
void runtime_parser_release(struct runtime_parser *parser);
