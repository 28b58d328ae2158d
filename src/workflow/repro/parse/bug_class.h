/* Gives each kind of bug one name, whichever tool and version reports it. */
#pragma once

#include "base/text/slice.h"

struct bug_class {
	char name[64];
};

struct bug_class bug_class_named(const char *name);
/* Classifies the text after the tool's name in a report's first line or summary. */
struct bug_class bug_class_of_headline(struct slice headline);
/* Classifies the text after UBSan's "runtime error: ". */
struct bug_class bug_class_of_runtime_error(struct slice message);
/* Classifies a panic or a fatal error. `runtime` selects the rows of message_classes.list. */
struct bug_class bug_class_of_message(const char *runtime, struct slice message);
/* Gives an exception's type in lower case with hyphens, without its package or namespace. */
struct bug_class bug_class_of_type(struct slice type);

#define UNCLASSED_BEHAVIOR "undefined-behavior"
