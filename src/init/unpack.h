/* The chore that turns a layer's file records into a folder that an overlay can take as a lower. */
#pragma once

#include "base/error.h"

int unpack_layer(int dir, int pipe, struct vitro_error *err);
