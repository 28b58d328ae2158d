/*
 * The image store, in VITRO_HOME/images:
 *
 *	format          the version of this layout
 *	lock
 *	names/NAME      a stored image, with + for each / of its name
 *	blobs/DIGEST    a manifest, a configuration or a layer, exactly as it came
 *	layers/DIFF_ID  a layer's unpacked tree in root/, the length of its tar in size, and the
 *	                tree's checksum in checksum, whose time is that of the last check
 *	layers/IMAGE_ID  the same for an image's inherited layer, if it needs one
 *	layers/DIFF_ID.ID  a damaged tree that was replaced, and that a sandbox may have mounted
 *
 * Everything is staged elsewhere, synced and renamed in, the name last, so entries are complete.
 * A blob or a layer is kept as long as a name or a pin refers to it.
 */
#pragma once

#include "fs/walk.h"
#include "image/oci/reference.h"
#include "image/store/stored_image.h"

#define STORE_PART "images"
#define STORE_NAMES "names"
#define STORE_BLOBS "blobs"
#define STORE_LAYERS "layers"
#define LAYER_ROOT "root"
#define LAYER_SIZE "size"
#define LAYER_CHECKSUM "checksum"

struct store {
	int dir;
	int lock;
};

#define STORE_INIT                    \
	{                             \
		.dir = -1, .lock = -1 \
	}
#define AUTO_STORE AUTO(store_close)

int store_open(struct store *store, struct vitro_error *err);
/* Also releases the store's locks. */
void store_close(struct store *store);

enum store_access {
	STORE_PINNING,	  /* shared: creates or moves names and pins */
	STORE_COLLECTING, /* exclusive: needs all names and pins to stay unchanged */
};

int store_lock(const struct store *store, enum store_access access, struct vitro_error *err);
void store_unlock(const struct store *store);
/*
 * Takes the lock for pulling `name`, which lasts until the store is closed. Returns 1, or 0 if it
 * is already held.
 */
int store_try_lock_name(const struct store *store, const char *name, struct vitro_error *err);

/* A path relative to the store, or to a staging directory, which has the same layout. */
struct store_path {
	char text[REFERENCE_MAX + 32];
};

struct store_path name_path(const char *name);
struct store_path blob_path(const struct digest *digest);
/* `part` is one of the LAYER_ names, or "" for the directory that holds them. */
struct store_path layer_path(const struct digest *diff_id, const char *part);

/*
 * Finds the stored image for `reference`: the one of that name, or one that was pulled with that
 * digest.
 */
int store_find(const struct store *store, const struct reference *reference,
	       struct store_path *path, struct vitro_error *err);
/* Links the image that `reference` means into `dir`, as IMAGE_PIN_FILE. */
int store_pin(const struct store *store, const struct reference *reference, int dir,
	      struct vitro_error *err);
/* Reads the image that is pinned in `dir`. `name` is used only in the error message. */
int pin_read(int dir, const char *name, struct stored_image *image, struct vitro_error *err);
/* Returns the size of a layer's uncompressed tar, or 0 if it is unknown. */
uint64_t store_layer_size(const struct store *store, const struct digest *diff_id);
