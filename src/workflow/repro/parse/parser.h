/*
 * Finds the reports of ASan, UBSan, MSan, TSan, LSan and libFuzzer in a log. It reads each line
 * once, and keeps two reports at most. A line may have colour codes, a CR and any prefix. The
 * language runtimes' reports are collected apart from these.
 */
#pragma once

#include "workflow/repro/parse/runtimes/reports.h"

struct parsed_log {
	struct report first;
	struct report last; /* empty unless there are several */
	size_t count;
	struct stack loose; /* the first stack outside any report */
	char *failure;	    /* the first line in which a sanitizer says that it cannot work */
	const char *failure_words; /* the pattern that matched that line */
	struct runtime_reports runtime;
};

#define AUTO_PARSED_LOG AUTO(parsed_log_release)

void parsed_log_release(struct parsed_log *parsed);
/* `parsed` starts zeroed. Fails only if memory runs out. */
int parsed_log_parse(struct parsed_log *parsed, const char *log, size_t size);
/* The same for the output of a program, which may have echoed its `input`. */
int parsed_log_parse_output(struct parsed_log *parsed, struct slice output, struct slice input);

static inline struct report *parsed_log_latest(struct parsed_log *parsed)
{
	return parsed->count > 1 ? &parsed->last : &parsed->first;
}
