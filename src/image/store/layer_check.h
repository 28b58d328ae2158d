/* Verifies the blobs and layers in the store, and replaces damaged layers. */
#pragma once

#include "image/store/store.h"

/* Returns 1 if the blob is intact, and 0 if not. Without `verify`, only the size is compared. */
int blob_is_intact(const struct store *store, const struct descriptor *blob, bool verify,
		   struct vitro_error *err);
/*
 * Returns whether the root directory of the layer `diff_id` has not changed since the layer
 * `checked` was verified. This is cheap enough for every start.
 */
bool layer_predates_check(const struct store *store, const struct digest *diff_id,
			  const struct digest *checked);
/*
 * Walks the layer. Returns 1 if it matches its checksum, and 0 if it differs, is missing or has no
 * checksum.
 */
int layer_is_intact(const struct store *store, const struct digest *diff_id,
		    struct vitro_error *err);
/* `dir` is the store or a staging directory, and `layer` is a layer's directory in it. */
int layer_write_checksum(int dir, const char *layer, int checksum);
/*
 * Moves a layer from the staging directory `dir` to the store, unless the store has the same tree.
 */
int layer_move_in(const struct store *store, int dir, const struct digest *diff_id,
		  struct vitro_error *err);
