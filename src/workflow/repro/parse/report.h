/* A parsed sanitizer report. */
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
	TOOL_NATIVE
};

enum stack_role {
	STACK_CRASH,
	STACK_ALLOCATION,
	STACK_FREE,
	STACK_OTHER_ACCESS, /* of a race */
	STACK_ROLE_COUNT,
};

/* A zeroed struct means that there is no report. */
struct report {
	enum tool tool;
	struct bug_class class;
	const char *access;  /* "read", "write" or NULL */
	int64_t access_size; /* 0 if it is not known */
	struct stack stacks[STACK_ROLE_COUNT];
	struct stack place; /* the location in UBSan's first line, as one frame */
	char *headline;	    /* NULL if only its summary was seen */
};

void report_release(struct report *report);
bool report_is_class(const struct report *report, const char *name);
/* Returns the function at the crash site, with a size of 0 if it is unknown. */
struct slice report_site(const struct report *report);

const char *tool_name(enum tool tool);
/* An empty report has the same members, null or empty. */
json_t *report_to_json(const struct report *report);
/*
 * Returns the "sanitizer" member of a record. `evidence` is where `fired` was seen, or NULL if
 * `fired` is empty. `source` is the same for `candidate`.
 */
json_t *finding_to_json(const struct report *fired, const char *evidence,
			const struct report *candidate, const char *source);
