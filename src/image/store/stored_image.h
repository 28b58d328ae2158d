/*
 * The store's record of one image: everything that a start needs, and every blob and layer that the
 * image uses. The file is immutable. A name in the store and a sandbox's pin are hard links to it.
 */
#pragma once

#include "base/wire.h"
#include "image/image.h"

/* Points to a blob. */
struct descriptor {
	char media_type[128];
	struct digest digest;
	uint64_t size;
};

struct stored_layer {
	struct descriptor blob;
	struct digest
		diff_id; /* of the tar without its compression; names the unpacked directory */
};

struct stored_image {
	char *name;
	struct digest origin; /* of the index that led to the manifest, or else of the manifest */
	struct descriptor manifest;
	struct descriptor config;
	struct stored_layer *layers; /* lowest first */
	size_t layer_count;

	char *created;	       /* may be NULL */
	struct image defaults; /* without layers */
};

#define AUTO_STORED_IMAGE AUTO(stored_image_release)

void stored_image_release(struct stored_image *image);
/* Fails with EBADMSG if the file is damaged. */
int stored_image_read(int dir, const char *path, struct stored_image *image);
/* Makes a new file, and does not sync it. */
int stored_image_write(int dir, const char *path, const struct stored_image *image);
