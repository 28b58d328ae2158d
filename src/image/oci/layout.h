/*
 * Reads the files of an OCI layout or of `docker save` output, from a directory or a tar archive.
 */
#pragma once

#include "image/oci/document.h"
#include "image/store/staging.h"

#define LAYOUT_MARK "oci-layout"
#define LAYOUT_INDEX "index.json"
#define SAVE_MANIFEST "manifest.json"

struct bundle {
	struct draft *draft; /* these three are borrowed */
	struct meter *meter;
	const char *label;
	int directory;	 /* borrowed, or -1 for an archive */
	json_t *members; /* maps an archive's paths to descriptors or link targets */
	bool has_digest_names;
};

#define AUTO_BUNDLE AUTO(bundle_release)

/*
 * Stages an archive's members in one pass. Returns 0 as soon as the archive turns out to be a root
 * file system, and 1 otherwise.
 */
int bundle_scan(struct bundle *bundle, int fd, struct vitro_error *err);
void bundle_release(struct bundle *bundle);

bool bundle_has(const struct bundle *bundle, const char *path);
/* Stages a member as a blob if necessary, and sets the digest and the size of `blob`. */
int bundle_take(const struct bundle *bundle, const char *path, struct descriptor *blob,
		struct vitro_error *err);
int bundle_read(const struct bundle *bundle, const char *path, struct buffer *out,
		struct vitro_error *err);
/*
 * Returns whether the last component of `path` holds a digest, as in DIGEST, sha256:DIGEST or
 * DIGEST.json.
 */
bool name_has_digest(const char *path, struct digest *digest);
