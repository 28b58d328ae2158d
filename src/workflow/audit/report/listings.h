/* Describes the lists of a report that are shown as tables. */
#pragma once

#include "workflow/audit/report/phrases.h"

enum { LISTING_COLUMNS_MAX = 5 };

struct column {
	const char *heading; /* NULL after the last */
	const char *key;
};

struct listing {
	const char *key;
	const char *title;
	struct column columns[LISTING_COLUMNS_MAX + 1];
};

/* These stand next to the findings. */
extern const struct listing differences_listing, scripts_listing, not_run_listing;
/* Ends with an entry that has no key. */
extern const struct listing report_listings[];

struct phrase listing_cell(const json_t *report, const json_t *row, const struct column *column);
