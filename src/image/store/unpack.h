/*
 * Unpacks a layer's blob into a draft. The tar is read here, with no privilege; a chore with the
 * sandbox's ids makes the files. As under Docker, a layer is unpacked with no regard to those below
 * it, so that layers can be unpacked at once, and shared wherever they stand in an image.
 */
#pragma once

#include "image/store/staging.h"

struct layer_job {
	const struct descriptor *blob; /* whose digest is known to be right */
	const char *label;
	const struct digest *expected; /* the diff id, or NULL for a new layer */
	bool only_checks;	       /* its tree is there already */
};

int layer_unpack(struct draft *draft, const struct layer_job *job, struct meter *meter,
		 struct digest *diff_id, struct vitro_error *err);
