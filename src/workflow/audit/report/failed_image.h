#pragma once

#include <jansson.h>

/*
 * For an image of a matrix that could not be audited: a report in which nothing is covered, so that
 * every format shows the hole. `failure` is a vitro.error/1 report with an "image", and `model` is
 * another image's report. NULL if memory ran out.
 */
json_t *stand_in_report(const json_t *failure, const json_t *model);
