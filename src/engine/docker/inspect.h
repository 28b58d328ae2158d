/* Reads what `inspect` says of an image or a container. The two engines nearly agree. */
#pragma once

#include <jansson.h>

#include "image/image.h"
#include "image/oci/digest.h"

/* Empty unless the id is well formed, with or without "sha256:". */
struct digest portrait_id(const json_t *portrait);
/* Refuses an image that this machine's supervisor cannot run in. */
int portrait_check_platform(const json_t *portrait, const char *name, struct vitro_error *err);
/* Fills in all but the layers. */
int portrait_defaults(const json_t *portrait, struct image *image, struct vitro_error *err);
/* Where the engine gives each container of this image a volume of its own accord. */
int portrait_volumes(const json_t *portrait, struct strlist *paths);
