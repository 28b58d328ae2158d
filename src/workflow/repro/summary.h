/* Counts records, and groups their crashes. It grows with the distinct crashes alone. */
#pragma once

#include "json/text.h"

struct tally {
	json_int_t inputs, crash, clean, incomplete, errors;
	json_int_t not_started; /* among the incomplete */
	json_int_t unmet;	/* inputs with an unmet expectation or an unconfirmed fix */
	json_int_t late_deaths; /* of servers, which belong to no input */
	json_t *groups;		/* by token */
};

void tally_release(struct tally *tally);
/* The record may come from a file, and lack any member. */
int tally_add(struct tally *tally, const json_t *record);
/* A vitro.repro-summary/1 report. */
json_t *tally_to_json(const struct tally *tally);
