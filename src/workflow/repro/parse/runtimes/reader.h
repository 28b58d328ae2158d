/*
 * What the readers of the language runtimes' reports share. Every reader sees every line and keeps
 * a report of its own, so a line that only looks like the start of one report cannot hide another.
 */
#pragma once

#include "workflow/repro/parse/runtimes/reports.h"

/* A reader returns this for a line that the sanitizers' parser must not see. */
#define LINE_TAKEN 1

/* A frame as a report writes it. Any part may be empty. */
struct frame_text {
	struct slice whole; /* what an input that imitates the frame would contain */
	struct slice function;
	struct slice place; /* FILE, FILE:LINE or FILE:LINE:COLUMN */
	int64_t line;	    /* if `place` has none */
	struct slice module;
	uint64_t offset;
	enum frame_origin origin;
};

typedef int read_line_fn(struct reader *reader, struct slice line);
typedef int complete_report_fn(struct report *report);

read_line_fn python_read_line, faulthandler_read_line, node_read_line, rust_read_line, go_read_line,
	jvm_read_line, jvm_trace_read_line, hs_err_read_line, abort_read_line;
complete_report_fn node_complete, rust_complete, go_complete;

/* Returns the line from `words` on, or an empty slice. */
static inline struct slice line_from(struct slice line, const char *words)
{
	const char *start = slice_find(line, words);

	return slice_between(start ? start : slice_end(line), slice_end(line));
}

/* Submits the open report, and opens another. It counts only once `is_report` is set. */
int reader_open(struct reader *reader, enum tool tool, enum ending ending);
int reader_submit(struct reader *reader);
int reader_set_headline(struct reader *reader, struct bug_class class, struct slice headline);
bool reader_input_has(struct reader *reader, struct slice text);
/* Marks the report as an echo if the program's input contains its first line. */
void reader_check_echo(struct reader *reader, struct slice header);
/* Adds a frame to `reader->stack`, unless that is NULL or full, or the frame is an echo. */
int reader_add_frame(struct reader *reader, const struct frame_text *text);
/* Replaces the report's cause with one whose frames follow. */
void reader_begin_cause(struct reader *reader, struct bug_class class);
/* Keeps a copy of the line until the next call. */
int reader_hold(struct reader *reader, struct slice line);
struct slice reader_held(const struct reader *reader);
/* Whether the program's frames so far were all echoes, so that the real one may still follow. */
bool reader_saw_only_echo(const struct reader *reader);
