/* Joins the observations of commands that ran one after the other in the same sandbox. */
#pragma once

#include "sandbox/observe/observe.h"

/*
 * Names the phase of each command that `later` saw, and moves all that it saw to the end of the
 * lists of `first`. `later` started `offset_ns` after `first`, and may be `first` itself. `phase`
 * is borrowed. Fails only if memory runs out.
 */
int result_merge_observations(struct vitro_result *first, struct vitro_result *later,
			      const char *phase, uint64_t offset_ns);

/*
 * A process marks the start of a step by connecting to the missing socket STEP_PREFIX STEP/SERIAL,
 * where STEP counts from 1. This removes those contacts, and gives each command its step. What the
 * marking process did itself moves to a new command for that step. Call it before a merge. Fails
 * only if memory runs out.
 */
#define STEP_PREFIX "/vitro-step/"
int result_split_steps(struct vitro_result *result);
