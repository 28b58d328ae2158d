/* The helper task that extracts a layer's file records into a lower directory for an overlay. */
#pragma once

#include "base/error.h"

/* Returns the checksum of what it made. */
int unpack_layer(int dir, int pipe, struct vitro_error *err);
/* Gives the root its owner and mode, and returns the checksum. */
int finish_layer(int dir, struct vitro_error *err);
/* Hashes each entry's path, type, mode, owner and size. This detects accidents, not tampering. */
int checksum_layer(int dir, struct vitro_error *err);
