/*
 * The image "host", which has this machine's system programs but none of its users' files or
 * secrets.
 */
#pragma once

#include "proto/launch.h"

/*
 * Adds the image to a plan that has its root overlay, for the sandbox in `dir`. Only the host's
 * root user can make all of /usr writable.
 */
int host_image_plan(struct plan *plan, int dir, struct vitro_error *err);
