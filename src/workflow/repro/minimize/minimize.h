/*
 * Shrinks an input while its crash keeps its token.
 *
 * Several cuts are tried at once, and the first in the list that works is made. The others are
 * forgotten, so the result does not depend on how many ran, or on which ended first.
 */
#pragma once

#include "workflow/repro/trial.h"
#include "workflow/scheduler/schedule.h"

struct minimize_request {
	const struct repro_target *target;
	const struct vitro_spec *spec;
	const struct vitro_cancel *cancel;
	const struct vitro_schedule *schedule; /* for -j and progress; may be NULL */
	const char *name;		       /* the input's path */
	struct slice input;
	const char *token; /* as in a record; empty if the crash has none */
};

/* Gives the "minimized" member of a record or a group. Returns 1 if it was interrupted. */
int minimize(const struct minimize_request *request, json_t **minimized, struct vitro_error *err);
