/* Adds an image to the store from any source that can supply blobs by digest. */
#pragma once

#include "image/store/staging.h"

/* Nothing that a source gives is trusted. */
struct image_source {
	int (*read)(void *context, const struct descriptor *document, bool is_manifest,
		    struct buffer *out, struct vitro_error *err);
	/*
	 * Stages a layer's blob, and describes what arrived in `found`. Several threads call it at
	 * once.
	 */
	int (*fetch)(void *context, const struct descriptor *blob, struct descriptor *found,
		     struct vitro_error *err);
	void *context;
	const char *verb; /* for progress reports */
};

/* `top` is an index or a manifest. */
int assemble_image(struct staged_image *staging, const struct image_source *source,
		   const struct buffer *top, const char *name, struct progress_tracker *tracker,
		   struct vitro_error *err);
/* Checks the layers of a stored image, and unpacks each damaged one again from its blob. */
int repair_image(const struct stored_image *image, struct progress_tracker *tracker,
		 struct vitro_error *err);
/* Reads a document from a source, and verifies its digest and size. */
int source_read(const struct image_source *source, const struct descriptor *document,
		bool is_manifest, struct buffer *out, struct vitro_error *err);
