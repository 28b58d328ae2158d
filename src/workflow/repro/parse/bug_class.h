/* One name for each kind of bug, whichever tool and version reports it. */
#pragma once

#include "workflow/repro/parse/text.h"

struct bug_class {
	char name[64];
};

/* From what follows the tool's name in the first line of a report, or in its summary. */
struct bug_class bug_class_of_headline(struct text headline);
/* From what follows UBSan's "runtime error: ". */
struct bug_class bug_class_of_runtime_error(struct text message);

#define UNCLASSED_BEHAVIOR "undefined-behavior"
