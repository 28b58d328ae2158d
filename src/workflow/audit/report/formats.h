/* Declares the renderer of each report format. */
/* Each writes `reports`, an array with one report for each image, to an empty page. */
#pragma once

#include "markup/page.h"
#include "workflow/audit/report/phrases.h"

void render_html(struct page *page, const json_t *reports);
void render_junit(struct page *page, const json_t *reports);
void render_markdown(struct page *page, const json_t *reports);
void render_sarif(struct page *page, const json_t *reports);
void render_summary(struct page *page, const json_t *reports);
void render_coloured_summary(struct page *page, const json_t *reports);

/* Takes ownership of `value`, and writes it as one line. A NULL value marks the page as failed. */
void render_json_line(struct page *page, json_t *value);
