/* Writes an image as an OCI archive that also has the manifest.json which `docker load` reads. */
#pragma once

#include "image/store/staging.h"

/* The image's blobs must be staged or pinned in `staging`. The caller handles SIGPIPE. */
int export_staged_image(const struct staged_image *staging, const struct stored_image *image,
			const char *name, int fd, struct vitro_error *err);
