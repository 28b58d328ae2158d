/*
 * Provides the wording that all report formats share. It is plain text, which callers must escape.
 */
#pragma once

#include "workflow/audit/report/query.h"

/* Returned by value, so that `.text` can be an argument. What does not fit ends in "...". */
struct phrase {
	char text[1024];
};

PRINTF(1) struct phrase phrase_of(const char *format, ...);
PRINTF(2) void phrase_add(struct phrase *phrase, const char *format, ...);
/* Returns "1 file" or "2 files". */
struct phrase phrase_count(uint64_t count, const char *noun);
/* Both give "not measured" for a negative amount. */
struct phrase phrase_size(int64_t bytes);
struct phrase phrase_duration(int64_t ms);
/* Returns the CPU limit in hundredths of a CPU, or 0 if there is none. */
uint64_t cpu_limit_percent(const json_t *report);

struct phrase phrase_argv(const json_t *argv);
/* Returns the capitalized name, such as "Fail". */
const char *verdict_title(enum severity verdict);
/* Summarizes the verdict. The text contains nothing that the workload controls. */
struct phrase phrase_summary(const json_t *report);
/* Does the same for several reports. */
struct phrase phrase_matrix_summary(const json_t *reports);
/* Returns "2 findings", "passed" or "not covered". */
struct phrase phrase_rule_state(const json_t *rule);
/* Returns a location such as "install.sh:3", or "". */
struct phrase phrase_location(const json_t *finding);
/* Returns "left-pad 1.3.0", or "" for JSON null. */
struct phrase phrase_package(const json_t *package);
/* Says where a finding comes from, as in "left-pad 1.3.0, postinstall", or returns "". */
struct phrase phrase_origin(const json_t *finding);
/* Describes a changed file's size, and any change to its type, mode, owner or link target. */
struct phrase phrase_change(const json_t *change);

struct figure {
	const char *label;
	struct phrase (*value)(const json_t *report);
};

enum { FIGURE_OUTCOME, FIGURE_TIME, FIGURE_CPU, FIGURE_MEMORY, FIGURE_FILES, FIGURE_COMMANDS };
enum { FIGURE_COUNT = FIGURE_COMMANDS + 1 };

extern const struct figure report_figures[FIGURE_COUNT];
