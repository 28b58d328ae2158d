/* Works out what one version of a package does that another did not. */
#pragma once

#include <jansson.h>

#include "base/buffer.h"

/*
 * Adds "new_findings" and "compared" to `report`, and sets its status by what is new. Both
 * functions fail only if memory runs out.
 */
int reports_compare(json_t *report, const json_t *old);
/* Appends `text`, with a * for each version number and for each name that is made up anew. */
int append_comparable(struct buffer *out, const char *text);
