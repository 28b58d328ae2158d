/* Brings an image into the store from anything that can give its blobs by digest. */
#pragma once

#include "image/store/staging.h"

/* Nothing that a source gives is trusted. */
struct image_source {
	int (*read)(void *context, const struct descriptor *document, bool is_manifest,
		    struct buffer *out, struct vitro_error *err);
	/* Adds a layer's blob to the draft, and says what came. Several threads call it at once. */
	int (*fetch)(void *context, const struct descriptor *blob, struct descriptor *found,
		     struct vitro_error *err);
	void *context;
	const char *verb; /* for the meter */
};

/* `top` is an index or a manifest. */
int assemble_image(struct draft *draft, const struct image_source *source, const struct buffer *top,
		   const char *name, struct meter *meter, struct vitro_error *err);
/* Checks the layers of a stored image, and unpacks each that is not whole again, from its blob. */
int repair_image(const struct stored_image *image, struct meter *meter, struct vitro_error *err);
/* Reads a document from a source, and checks that it is the one that was meant. */
int source_read(const struct image_source *source, const struct descriptor *document,
		bool is_manifest, struct buffer *out, struct vitro_error *err);
