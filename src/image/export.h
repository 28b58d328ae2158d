/* Writes an image as an OCI archive that also has the manifest.json which `docker load` reads. */
#pragma once

#include "fs/tar/tar_writer.h"
#include "image/store/staging.h"

/* The image's blobs must be staged or pinned in `staging`. The caller handles SIGPIPE. */
int export_staged_image(const struct staged_image *staging, const struct stored_image *image,
			const char *name, int fd, struct vitro_error *err);

/* Writes a layer's tar through the `write` and `context` of `output`, the same bytes each time. */
struct layer_generator {
	int (*run)(const void *context, const struct tar_write_options *output,
		   struct vitro_error *err);
	const void *context;
};

/*
 * Exports an image of one layer without storing that layer. An archive gives a blob's digest and
 * size before its bytes, so the layer is generated twice. `config` is modified.
 */
int export_generated_image(struct staged_image *staging, const char *name, json_t *config,
			   const struct layer_generator *generator, int fd,
			   struct vitro_error *err);
