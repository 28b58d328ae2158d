/*
 * Unpacks a layer's blob into the staging directory. The tar is parsed here, without privilege, and
 * a helper task with the sandbox's IDs creates the files. As in Docker, each layer is unpacked
 * independently of those below it, so layers can be unpacked in parallel and shared between images
 * at any position.
 */
#pragma once

#include "image/store/staging.h"

struct layer_job {
	const struct descriptor *blob; /* its digest has already been verified */
	const char *label;
	const struct digest *expected; /* the diff id, or NULL for a new layer */
	bool only_checks;	       /* the unpacked tree already exists */
};

int layer_unpack(struct staged_image *staging, const struct layer_job *job,
		 struct progress_tracker *tracker, struct digest *diff_id, struct vitro_error *err);
/*
 * Stores the layer that gives an image's unlisted directories the modes, owners and times of lower
 * ones. `layers` are the paths of the roots, topmost first. The caller must have pinned the image.
 */
int layer_make_inherited(const struct digest *image_id, const struct strlist *layers,
			 struct vitro_error *err);
