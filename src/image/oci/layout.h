/*
 * Reads the files of an OCI layout or of `docker save` output, from a directory or a tar archive.
 */
#pragma once

#include <jansson.h>

#include "base/buffer.h"
#include "image/store/staging.h"

#define LAYOUT_MARK "oci-layout"
#define LAYOUT_INDEX "index.json"
#define SAVE_MANIFEST "manifest.json"

struct image_layout {
	struct staged_image *staging; /* these three are borrowed */
	struct progress_tracker *tracker;
	const char *label;
	int directory;	 /* borrowed, or -1 for an archive */
	json_t *members; /* maps an archive's paths to descriptors or link targets */
	bool has_digest_names;
};

#define AUTO_IMAGE_LAYOUT AUTO(image_layout_release)

/*
 * Stages an archive's members in one pass. Returns 0 as soon as the archive turns out to be a root
 * file system, and 1 otherwise.
 */
int image_layout_scan(struct image_layout *layout, int fd, struct vitro_error *err);
void image_layout_release(struct image_layout *layout);

bool image_layout_has(const struct image_layout *layout, const char *path);
/* Stages a member as a blob if necessary, and sets the digest and the size of `blob`. */
int image_layout_stage(const struct image_layout *layout, const char *path, struct descriptor *blob,
		       struct vitro_error *err);
int image_layout_read(const struct image_layout *layout, const char *path, struct buffer *out,
		      struct vitro_error *err);
/*
 * Returns whether the last component of `path` holds a digest, as in DIGEST, sha256:DIGEST or
 * DIGEST.json.
 */
bool name_has_digest(const char *path, struct digest *digest);
