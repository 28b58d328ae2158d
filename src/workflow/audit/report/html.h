/* Prepares the parts of a report that only the HTML page has. Each gives NULL if memory ran out. */
#pragma once

#include "workflow/audit/report/view.h"

json_t *html_process_tree(const json_t *report);
json_t *html_file_tree(const json_t *report);
json_t *html_charts(const json_t *report);
