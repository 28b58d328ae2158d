/*
 * The helper task that makes an image's inherited layer. A tar may hold tmp/x without an entry for
 * tmp, which then keeps the mode, owner and time that it has in a lower layer. Unpacked layers are
 * shared between images, so each image gets those from one more layer on top, which has only
 * directories.
 */
#pragma once

#include "base/error.h"

/*
 * Fills the empty directory `dir`, and returns its checksum. The descriptors that follow `dir` are
 * the roots of the layers, topmost first, up to the first that is not a directory.
 */
int inherit_directories(int dir, struct vitro_error *err);
