/* The chore that turns a layer's file records into a directory that an overlay can take as a lower.
 */
#pragma once

#include "base/error.h"

/* Returns the checksum of what it made. */
int unpack_layer(int dir, int pipe, struct vitro_error *err);
/* Of each entry's path, type, mode, owner and size. It shows accidents, and is no defence. */
int checksum_layer(int dir, struct vitro_error *err);
