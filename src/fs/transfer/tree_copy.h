/* Copies a directory tree within one process. */
#pragma once

#include "base/error.h"

/*
 * Merges `from_dir` into `to_dir` as an overlay would show them. Owners, modes and hard links are
 * preserved, and whiteouts are applied. Unreadable entries are skipped. Both descriptors may be
 * O_PATH.
 */
int tree_copy(int from_dir, int to_dir, struct vitro_error *err);
