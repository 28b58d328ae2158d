/* Finds the image in a bundle, and brings it into the store. */
#pragma once

#include "image/oci/layout.h"

/* Whether it is an OCI layout or a `docker save`. */
bool bundle_holds_images(const struct bundle *bundle);
/* Of several images, it takes the one that `reference` names. */
int unbundle(struct bundle *bundle, const struct reference *reference, struct vitro_error *err);
