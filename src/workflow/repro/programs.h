/*
 * Tells one build of what is under test from another, so that a results file holds the records of
 * only one. Other files do not count: a directory that is copied in may also hold logs and the
 * results.
 */
#pragma once

#include "sandbox/spec/command.h"
#include "sandbox/spec/spec.h"
#include "workflow/repro/options.h"

/* Once the images have been pulled. The digest is stored, so later releases must give the same. */
int programs_digest(const struct vitro_repro *repro, const struct vitro_spec *spec,
		    const struct vitro_command *command, uint64_t *digest, struct vitro_error *err);
