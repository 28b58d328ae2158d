/* Tells whether a blob or a layer of the store is whole, and replaces a layer that is not. */
#pragma once

#include "image/store/store.h"

/* Returns 1 or 0. It goes by the size alone, unless it is to `verify` the digest. */
int blob_is_whole(const struct store *store, const struct descriptor *blob, bool verify,
		  struct vitro_error *err);
/* Cheap enough for every start: whether it was checked, and its top has not changed since. */
bool layer_was_checked(const struct store *store, const struct digest *diff_id);
/* Walks it. Returns 1 if it has its checksum, and 0 if it differs, is missing or has none. */
int layer_is_whole(const struct store *store, const struct digest *diff_id,
		   struct vitro_error *err);
/* `dir` is a store or a draft, and `layer` a layer's directory in it. */
int layer_write_checksum(int dir, const char *layer, int checksum);
/* Moves a layer from the draft in `dir` to the store, unless that has the same tree already. */
int layer_move_in(const struct store *store, int dir, const struct digest *diff_id,
		  struct vitro_error *err);
