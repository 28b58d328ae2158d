/* Finds the image in an OCI layout or in `docker save` output, and imports it into the store. */
#pragma once

#include "image/oci/layout.h"

/* Returns whether the files are an OCI layout or `docker save` output. */
bool image_layout_holds_images(const struct image_layout *layout);
/* If there are several images, imports the one that `reference` names. */
int image_layout_import(struct image_layout *layout, const struct reference *reference,
			struct vitro_error *err);
