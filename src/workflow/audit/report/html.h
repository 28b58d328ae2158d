/* Declares the parts of the HTML report. */
#pragma once

#include "workflow/audit/report/formats.h"

extern const char html_style[];
/* The SHA-256 of html_style in base64. The Content-Security-Policy allows only this style sheet. */
extern const char html_style_hash[];

void html_process_tree(struct page *page, const json_t *report);
void html_file_tree(struct page *page, const json_t *report);
void html_charts(struct page *page, const json_t *report);
