/* Tells from its heading what a section of a help text holds. */
#pragma once

#include "workflow/probe/help/text.h"

enum section {
	SECTION_START, /* before the first heading */
	SECTION_USAGE,
	SECTION_COMMANDS,
	SECTION_FLAGS,
	SECTION_ARGUMENTS,
	SECTION_ALIASES,
	SECTION_SUMMARY,
	SECTION_EXAMPLES,
	SECTION_TOPICS,
	SECTION_OTHER, /* known to have no commands, such as the exit statuses */
	SECTION_UNKNOWN,
};

enum section section_of(const char *heading);
/* Returns what follows "Usage:" or the like at the start of `text`, or NULL. */
const char *section_skip_usage_label(const char *text);
