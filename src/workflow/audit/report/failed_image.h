/* Makes a placeholder report for an image of a matrix that could not be audited. */
#pragma once

#include <jansson.h>

/*
 * Returns a report in which nothing is covered, so that every format shows the failure. `failure`
 * is a vitro.error/1 report with an "image", and `reference` is another image's report. Returns
 * NULL if memory runs out.
 */
json_t *failed_image_report(const json_t *failure, const json_t *reference);
