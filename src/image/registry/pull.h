/* Pulls an image from its registry into the store. */
#pragma once

#include "image/oci/reference.h"

/*
 * With `only_if_missing`, it does nothing if another pull brought the image while this one waited.
 */
int pull_reference(const struct reference *reference, bool only_if_missing,
		   vitro_progress *progress, void *context, struct vitro_error *err);
