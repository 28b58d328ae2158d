/* A parsed report of a crash, from a sanitizer or a language's runtime. */
#pragma once

#include "workflow/repro/parse/bug_class.h"
#include "workflow/repro/parse/stack.h"

enum tool {
	TOOL_NONE,
	TOOL_ASAN,
	TOOL_UBSAN,
	TOOL_MSAN,
	TOOL_TSAN,
	TOOL_LSAN,
	TOOL_LIBFUZZER,
	TOOL_NATIVE,
	TOOL_PYTHON, /* this and those below are runtimes */
	TOOL_NODE,
	TOOL_RUST,
	TOOL_GO,
	TOOL_JVM,
	TOOL_LIBC,
	TOOL_CXX,
};

/* What a runtime does after its report. */
enum ending {
	ENDS_PROCESS, /* it exits with a status other than 0 */
	ENDS_THREAD,  /* the rest of the program may go on */
	ENDS_WITH_SIGNAL,
};

enum stack_role {
	STACK_CRASH,
	STACK_ALLOCATION,
	STACK_FREE,
	STACK_OTHER_ACCESS, /* of a race */
	STACK_CAUSE,
	STACK_ROLE_COUNT,
};

/* A zeroed struct means that there is no report. */
struct report {
	enum tool tool;
	struct bug_class class;
	const char *access;  /* "read", "write" or NULL */
	int64_t access_size; /* 0 if it is not known */
	struct stack stacks[STACK_ROLE_COUNT];
	struct stack place; /* the location in the first line, as one frame */
	char *headline;	    /* NULL if only its summary was seen */

	/* The rest is for runtimes' reports only. */
	struct bug_class cause; /* of the exception at the root of a chain, or empty */
	enum ending ending;
	size_t line_number; /* where it begins in its log */
	bool is_panic;
	bool is_overflow;   /* of the stack, although the class does not say so */
	bool has_backtrace; /* of a kind that an option of the runtime turns off */
	bool may_be_caught; /* the program got the exception, and may have dealt with it */
	bool is_echo;	    /* the program's input contains it */
};

void report_release(struct report *report);
void report_swap(struct report *left, struct report *right);
/* Returns a copy of as much of the text as a headline keeps. */
char *headline_excerpt(struct slice text);
bool report_is_class(const struct report *report, const char *name);

const char *tool_name(enum tool tool);
/* An empty report has the same members, null or empty. */
json_t *report_to_json(const struct report *report);
/*
 * Returns the "sanitizer" member of a record. `evidence` is where `fired` was seen, or NULL if
 * `fired` is empty. `source` is the same for `candidate`.
 */
json_t *finding_to_json(const struct report *fired, const char *evidence,
			const struct report *candidate, const char *source);
