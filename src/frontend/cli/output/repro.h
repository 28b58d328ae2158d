/* The reports of `repro`, for people. */
#pragma once

#include "frontend/cli/output/report.h"

/* All of one input's record. */
void repro_view_record(const json_t *record);
/* One line, unless the input was clean and met all that was expected. */
void repro_view_line(const json_t *record);
report_renderer repro_view_summary;
report_renderer repro_view_parsed;
