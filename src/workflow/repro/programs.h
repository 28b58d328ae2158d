/*
 * Computes a digest of the build under test, so that a results file holds the records of only one
 * build. Other files are ignored, because a copied directory may also hold logs and the results.
 */
#pragma once

#include "workflow/repro/options.h"

/*
 * Call this after the images have been pulled. The digest is stored, so later releases must compute
 * the same value.
 */
int programs_digest(const struct vitro_repro *repro, const struct vitro_spec *spec,
		    const struct vitro_command *command, uint64_t *digest, struct vitro_error *err);
