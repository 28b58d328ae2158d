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
