/* Gives each kind of bug one name, whichever tool and version reports it. */
#pragma once

#include "base/text/slice.h"

struct bug_class {
	char name[64];
};

/* Classifies the text after the tool's name in a report's first line or summary. */
struct bug_class bug_class_of_headline(struct slice headline);
/* Classifies the text after UBSan's "runtime error: ". */
struct bug_class bug_class_of_runtime_error(struct slice message);

#define UNCLASSED_BEHAVIOR "undefined-behavior"
