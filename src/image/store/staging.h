/*
 * Stages an image in a scratch directory that has the same layout as the store. Its parts enter the
 * store only when all are present. If the process dies, a sweep removes them.
 */
#pragma once

#include "host/scratch.h"
#include "image/progress.h"
#include "image/store/store.h"

struct image_loader;

struct staged_image {
	struct store store;
	struct scratch scratch;
	atomic_bool has_parts;
	const struct image_loader *loader; /* usually NULL */
	size_t loaded_layers; /* the loader's engine has this many of the lowest, and is not sent
				 them */
};

#define STAGING_INIT                                         \
	{                                                    \
		.store = STORE_INIT, .scratch = SCRATCH_INIT \
	}
#define AUTO_STAGING AUTO(staging_close)

int staging_open(struct staged_image *staging, struct vitro_error *err);
void staging_close(struct staged_image *staging);
/*
 * Waits for the lock on `name`, so that sandboxes that start at once on one image share a single
 * download or repair.
 */
int staging_lock_name(const struct staged_image *staging, const char *name,
		      struct progress_tracker *tracker, struct vitro_error *err);

/* Protects the stored parts of `image` from garbage collection. Call it before looking for them. */
int staging_pin(const struct staged_image *staging, const struct stored_image *image,
		struct vitro_error *err);
bool staging_has_blob(const struct staged_image *staging, const struct descriptor *blob);
/* These two look in the staging directory, and then in the store. */
int staging_open_blob(const struct staged_image *staging, const struct digest *digest,
		      struct vitro_error *err);
int staging_read_document(const struct staged_image *staging, const struct digest *digest,
			  struct buffer *out, struct vitro_error *err);
/* Returns an empty, unlinked file that is open for reading and writing. */
int staging_temporary(const struct staged_image *staging, struct vitro_error *err);
/* Syncs the staged parts of the pinned `image`, and moves them into the store. */
int staging_move_in(const struct staged_image *staging, const struct stored_image *image,
		    struct vitro_error *err);
/*
 * Stores the image durably, and then names it, replacing any image of that name. If there is a
 * loader, the image goes to it instead.
 */
int staging_publish(struct staged_image *staging, const struct stored_image *image,
		    struct progress_tracker *tracker, struct vitro_error *err);

/* Stages a blob under its computed digest. Each thread needs its own writer. */
struct blob_writer {
	struct staged_image *staging;
	struct hasher *hasher;
	int fd;
	uint64_t size;
	char path[32];
};

#define BLOB_WRITER_INIT \
	{                \
		.fd = -1 \
	}
#define AUTO_BLOB_WRITER AUTO(blob_writer_release)

int blob_begin(struct blob_writer *writer, struct staged_image *staging, struct vitro_error *err);
int blob_write(struct blob_writer *writer, const void *bytes, size_t size, struct vitro_error *err);
/* Sets the digest and the size of `blob`, and leaves the writer ready to begin again. */
int blob_end(struct blob_writer *writer, struct descriptor *blob, struct vitro_error *err);
void blob_writer_release(struct blob_writer *writer);

/*
 * Both set the digest and the size of `blob`. staging_add_file() reads `fd` from its offset to the
 * end.
 */
int staging_add_document(struct staged_image *staging, const struct buffer *bytes,
			 struct descriptor *blob, struct vitro_error *err);
int staging_add_file(struct staged_image *staging, int fd, const char *label,
		     struct progress_tracker *tracker, struct descriptor *blob,
		     struct vitro_error *err);
