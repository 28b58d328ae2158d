/*
 * Parses the inspect output of an image or a container, which is nearly the same on both engines.
 */
#pragma once

#include <jansson.h>

#include "image/image.h"
#include "image/oci/digest.h"

/* Returns the ID, which may have the prefix "sha256:", or an empty digest if it is malformed. */
struct digest inspect_id(const json_t *inspect);
/* Refuses an image that this machine's supervisor cannot run in. */
int inspect_check_platform(const json_t *inspect, const char *name, struct vitro_error *err);
/* Fills in everything in `image` except the layers. */
int inspect_defaults(const json_t *inspect, struct image *image, struct vitro_error *err);
/*
 * Lists the paths at which the engine creates an anonymous volume for each container of this image.
 */
int inspect_volumes(const json_t *inspect, struct strlist *paths);
