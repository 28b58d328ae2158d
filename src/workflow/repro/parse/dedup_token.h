/* Gives every crash of one bug the same token, and crashes of different bugs different ones. */
#pragma once

#include "workflow/repro/parse/report.h"

/* A report that does not say where the program was has none, since it fits any number of bugs. */
bool has_dedup_token(const struct report *report);
/* Records show it as 16 hexadecimal digits. All empty reports have the same one. */
uint64_t dedup_token(const struct report *report);
