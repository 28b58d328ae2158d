/* vitro-init as the library carries it, and as a sealed file in memory that can be run. */
#pragma once

#include <stddef.h>

const void *init_image(size_t *size);
/* Returns a new copy's descriptor. Any number of sandboxes can be started from one. */
int init_image_copy(void);
