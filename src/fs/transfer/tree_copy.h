#pragma once

#include "base/error.h"

/*
 * Lays one directory over another as an overlay would show them: with owners, modes and hard links,
 * and with whiteouts applied. What the caller may not read is left out. Both may be O_PATH.
 */
int tree_copy(int from_dir, int to_dir, struct vitro_error *err);
