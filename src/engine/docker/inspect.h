/*
 * Parses the inspect output of an image or a container, which is nearly the same on both engines.
 */
#pragma once

#include <jansson.h>

#include "image/image.h"
#include "image/oci/digest.h"

/* Returns the ID, which may have the prefix "sha256:", or an empty digest if it is malformed. */
struct digest portrait_id(const json_t *portrait);
/* Refuses an image that this machine's supervisor cannot run in. */
int portrait_check_platform(const json_t *portrait, const char *name, struct vitro_error *err);
/* Fills in everything in `image` except the layers. */
int portrait_defaults(const json_t *portrait, struct image *image, struct vitro_error *err);
/*
 * Lists the paths at which the engine creates an anonymous volume for each container of this image.
 */
int portrait_volumes(const json_t *portrait, struct strlist *paths);
