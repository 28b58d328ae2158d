/* The files of an OCI layout or a `docker save`, whether they are in a directory or in a tar
 * archive.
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
	json_t *members; /* of an archive, by path: a descriptor, or the path that a link leads to
			  */
	bool has_digest_names;
};

#define AUTO_BUNDLE AUTO(bundle_release)

/*
 * Reads an archive's members into the draft, in one pass. Returns 0 as soon as it is plain that the
 * archive is a root file system, and otherwise 1.
 */
int bundle_scan(struct bundle *bundle, int fd, struct vitro_error *err);
void bundle_release(struct bundle *bundle);

bool bundle_has(const struct bundle *bundle, const char *path);
/* Makes sure that a member is a blob of the draft, and sets the digest and the size of `blob`. */
int bundle_take(const struct bundle *bundle, const char *path, struct descriptor *blob,
		struct vitro_error *err);
int bundle_read(const struct bundle *bundle, const char *path, struct buffer *out,
		struct vitro_error *err);
/* Whether the last name of `path` holds a digest, as in DIGEST, sha256:DIGEST or DIGEST.json. */
bool name_has_digest(const char *path, struct digest *digest);
