/*
 * The image "host", which has this machine's system programs but none of its users' files or
 * secrets.
 */
#pragma once

#include "image/image.h"
#include "proto/launch.h"

/*
 * Adds the image to a plan that has its root overlay, for the sandbox in `dir`. Only the host's
 * root user can make all of /usr writable.
 */
int host_image_plan(struct plan *plan, const struct image *image, int dir, struct vitro_error *err);
/*
 * Gives each overlay its part of the `layers` of an image that runs on host. Call it once the
 * overlays of the host's directories are planned.
 */
int host_image_add_layers(struct native_plan *plan, const struct strlist *layers);
