/* Measures the disk space of trees, by the blocks that they occupy. */
#pragma once

#include "proto/launch.h"

/* Gives one size for each of the `paths` in `dir`. What vanishes or cannot be read has none. */
int measure_trees(int dir, const struct strlist *paths, struct tree_sizes *sizes,
		  struct vitro_error *err);
