/* Gives every crash of one bug the same token, and crashes of different bugs different ones. */
#pragma once

#include "workflow/repro/parse/report.h"

/* Returns 16 hexadecimal digits, or NULL if memory runs out. */
json_t *dedup_token(const struct report *report);
