/* Declares the parts of the HTML report. */
#pragma once

#include "workflow/audit/report/formats.h"

void html_process_tree(struct page *page, const json_t *report);
void html_file_tree(struct page *page, const json_t *report);
void html_charts(struct page *page, const json_t *report);
