/*
 * Counts records and groups their crashes. Memory grows only with the number of distinct crashes.
 */
#pragma once

#include "json/text.h"

struct tally {
	json_int_t inputs, crash, clean, incomplete, errors;
	json_int_t not_started; /* among the incomplete */
	json_int_t unmet;	/* inputs with an unmet expectation or an unconfirmed fix */
	json_int_t late_deaths; /* server deaths that belong to no input */
	json_t *groups;		/* by token */
};

void tally_release(struct tally *tally);
/* The record may come from a file, and lack any member. */
int tally_add(struct tally *tally, const json_t *record);
/* Returns a vitro.repro-summary/1 report. */
json_t *tally_to_json(const struct tally *tally);
