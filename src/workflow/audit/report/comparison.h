/* Words what the new version of a package does that the old one did not. */
#pragma once

#include "workflow/audit/report/phrases.h"

/* Returns a report that has only "differences": rows of {kind, text}, the gravest first. */
json_t *list_differences(const json_t *report);
/* Returns "New since" or "Nothing new since", or "" if nothing was compared. */
struct phrase comparison_title(const json_t *report);
