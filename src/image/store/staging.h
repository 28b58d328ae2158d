/*
 * Stages an image in a scratch directory that has the same layout as the store. Its parts enter the
 * store only when all are present. If the process dies, a sweep removes them.
 */
#pragma once

#include "host/scratch.h"
#include "image/progress.h"
#include "image/store/store.h"

struct image_outlet;

struct draft {
	struct store store;
	struct scratch scratch;
	atomic_bool has_parts;
	const struct image_outlet *outlet; /* usually NULL */
};

#define DRAFT_INIT                                           \
	{                                                    \
		.store = STORE_INIT, .scratch = SCRATCH_INIT \
	}
#define AUTO_DRAFT AUTO(draft_close)

int draft_open(struct draft *draft, struct vitro_error *err);
void draft_close(struct draft *draft);
/*
 * Waits for the lock on `name`, so that sandboxes that start at once on one image share a single
 * download or repair.
 */
int draft_wait_for_turn(const struct draft *draft, const char *name, struct meter *meter,
			struct vitro_error *err);

/* Protects the stored parts of `image` from garbage collection. Call it before looking for them. */
int draft_pin(const struct draft *draft, const struct stored_image *image, struct vitro_error *err);
bool draft_has_blob(const struct draft *draft, const struct descriptor *blob);
/* These two look in the staging directory, and then in the store. */
int draft_open_blob(const struct draft *draft, const struct digest *digest,
		    struct vitro_error *err);
int draft_read_document(const struct draft *draft, const struct digest *digest, struct buffer *out,
			struct vitro_error *err);
/* Returns an empty, unlinked file that is open for reading and writing. */
int draft_temporary(const struct draft *draft, struct vitro_error *err);
/* Syncs the staged parts of the pinned `image`, and moves them into the store. */
int draft_move_in(const struct draft *draft, const struct stored_image *image,
		  struct vitro_error *err);
/*
 * Stores the image durably, and then names it, replacing any image of that name. If there is a
 * loader, the image goes to it instead.
 */
int draft_publish(struct draft *draft, const struct stored_image *image, struct meter *meter,
		  struct vitro_error *err);

/* Stages a blob under its computed digest. Each thread needs its own writer. */
struct blob_writer {
	struct draft *draft;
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

int blob_begin(struct blob_writer *writer, struct draft *draft, struct vitro_error *err);
int blob_write(struct blob_writer *writer, const void *bytes, size_t size, struct vitro_error *err);
/* Sets the digest and the size of `blob`, and leaves the writer ready to begin again. */
int blob_end(struct blob_writer *writer, struct descriptor *blob, struct vitro_error *err);
void blob_writer_release(struct blob_writer *writer);

/*
 * Both set the digest and the size of `blob`. staging_add_file() reads `fd` from its offset to the
 * end.
 */
int draft_add_document(struct draft *draft, const struct buffer *bytes, struct descriptor *blob,
		       struct vitro_error *err);
int draft_add_file(struct draft *draft, int fd, const char *label, struct meter *meter,
		   struct descriptor *blob, struct vitro_error *err);
