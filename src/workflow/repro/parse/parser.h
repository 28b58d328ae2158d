/*
 * Finds the reports of ASan, UBSan, MSan, TSan, LSan and libFuzzer in a log. It reads each line
 * once, and keeps two reports at most. A line may have colour codes, a CR and any prefix.
 */
#pragma once

#include "workflow/repro/parse/report.h"

struct reading {
	struct report first;
	struct report last; /* empty unless there are several */
	size_t count;
	struct stack loose; /* the first stack outside any report */
	char *failure;	    /* the first line in which a sanitizer says that it cannot work */
	const char *failure_words; /* the pattern that matched that line */
};

#define AUTO_READING AUTO(reading_release)

void reading_release(struct reading *reading);
/* `reading` starts zeroed. Fails only if memory runs out. */
int reading_parse(struct reading *reading, const char *log, size_t size);

static inline struct report *reading_latest(struct reading *reading)
{
	return reading->count > 1 ? &reading->last : &reading->first;
}
