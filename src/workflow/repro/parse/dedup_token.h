/* Gives every crash of one bug the same token, and crashes of different bugs different ones. */
#pragma once

#include "workflow/repro/parse/report.h"

/* Records show it as 16 hexadecimal digits. All empty reports have the same one. */
uint64_t dedup_token(const struct report *report);
