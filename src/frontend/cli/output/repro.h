/* Prints the reports of `vitro repro` in human-readable form. */
#pragma once

#include "frontend/cli/output/report.h"

/* Prints one input's full record. */
void repro_view_record(const json_t *record);
/* Prints one line, unless the input was clean and met every expectation. */
void repro_view_line(const json_t *record);
/* Prints a line on the minimized input of one of a summary's groups. */
void repro_view_minimized(const json_t *group);
report_renderer repro_view_summary;
report_renderer repro_view_parsed;
