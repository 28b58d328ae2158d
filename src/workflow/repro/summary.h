/*
 * Counts records and groups their crashes. Memory grows only with the number of distinct crashes.
 */
#pragma once

#include "json/text.h"

struct repro_summary {
	json_int_t inputs, crash, clean, incomplete, errors;
	json_int_t not_started; /* among the incomplete */
	json_int_t unmet;	/* inputs with an unmet expectation or an unconfirmed fix */
	json_int_t late_deaths; /* server deaths that belong to no input */
	json_int_t ungrouped;	/* crashes with no token */
	json_t *groups;		/* by token */
};

void repro_summary_release(struct repro_summary *summary);
/* The record may come from a file, and lack any member. */
int repro_summary_add(struct repro_summary *summary, const json_t *record);
/* Returns a vitro.repro-summary/1 report. */
json_t *repro_summary_to_json(const struct repro_summary *summary);
