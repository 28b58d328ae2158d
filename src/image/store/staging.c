#include "image/store/staging.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/io.h"
#include "fs/remove.h"
#include "image/export.h"
#include "image/image.h"
#include "image/store/layer_check.h"
#include "proto/image_limits.h"

#define COPY_SIZE (256U << 10)
#define NEXT_PIN "next-pin"

static int cannot_write(struct vitro_error *err)
{
	bool is_full = errno == ENOSPC || errno == EDQUOT;
	int code = error_from_errno(err, "cannot write to the image store");

	if (is_full)
		error_hint(err, "make room with `vitro image rm` and `vitro image prune`, or set "
				"VITRO_HOME to a larger disk");
	return code;
}

int staging_open(struct staged_image *staging, struct vitro_error *err)
{
	TRY(store_open(&staging->store, err));
	TRY(scratch_create(&staging->scratch, err));
	if (mkdirat(staging->scratch.dir, STORE_BLOBS, 0700) < 0 ||
	    mkdirat(staging->scratch.dir, STORE_LAYERS, 0700) < 0)
		return cannot_write(err);
	return 0;
}

void staging_close(struct staged_image *staging)
{
	store_close(&staging->store);
	if (staging->scratch.dir < 0) {
		scratch_release(&staging->scratch);
		return;
	}
	/* Blobs first: on a full disk, the sweep needs some room of its own. */
	remove_tree(staging->scratch.dir, STORE_BLOBS);
	scratch_release(&staging->scratch);
	scratch_sweep(NULL);
}

int staging_lock_name(const struct staged_image *staging, const char *name,
		      struct progress_tracker *tracker, struct vitro_error *err)
{
	int is_locked;

	while ((is_locked = store_try_lock_name(&staging->store, name, err)) == 0) {
		TRY(progress_tracker_add(tracker, 0, err));
		clock_sleep(PROGRESS_INTERVAL / 4);
	}
	return is_locked;
}

int staging_pin(const struct staged_image *staging, const struct stored_image *image,
		struct vitro_error *err)
{
	int dir = staging->scratch.dir;
	int code;

	if (stored_image_write(dir, NEXT_PIN, image) < 0)
		return cannot_write(err);
	TRY(store_lock(&staging->store, STORE_PINNING, err));
	code = renameat(dir, NEXT_PIN, dir, IMAGE_PIN_FILE) < 0 ? cannot_write(err) : 0;
	store_unlock(&staging->store);
	return code;
}

bool staging_has_blob(const struct staged_image *staging, const struct descriptor *blob)
{
	return faccessat(staging->scratch.dir, blob_path(&blob->digest).text, F_OK, 0) == 0;
}

int staging_open_blob(const struct staged_image *staging, const struct digest *digest,
		      struct vitro_error *err)
{
	int fd = openat(staging->scratch.dir, blob_path(digest).text, O_RDONLY | O_CLOEXEC);

	if (fd < 0 && errno == ENOENT)
		fd = openat(staging->store.dir, blob_path(digest).text, O_RDONLY | O_CLOEXEC);
	return fd >= 0 ? fd : error_from_errno(err, "cannot open the blob sha256:%s", digest->hex);
}

int staging_read_document(const struct staged_image *staging, const struct digest *digest,
			  struct buffer *out, struct vitro_error *err)
{
	AUTO_CLOSE int fd = staging_open_blob(staging, digest, err);

	TRY(fd);
	if (read_to_end(fd, IMAGE_MAX_DOCUMENT, out) == 0)
		return 0;
	if (errno == EFBIG)
		return error_set(err, VITRO_E_TOO_LARGE,
				 "the image has a manifest or configuration of more than %u MiB",
				 IMAGE_MAX_DOCUMENT >> 20);
	return error_from_errno(err, "cannot read the blob sha256:%s", digest->hex);
}

int staging_temporary(const struct staged_image *staging, struct vitro_error *err)
{
	AUTO_CLOSE int fd = openat(staging->scratch.dir, "temporary",
				   O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

	if (fd < 0 || unlinkat(staging->scratch.dir, "temporary", 0) < 0)
		return cannot_write(err);
	return take_fd(&fd);
}

static int sync_path(int dir, const char *path)
{
	AUTO_CLOSE int fd = openat(dir, path, O_RDONLY | O_CLOEXEC);

	return fd < 0 ? -1 : fsync(fd);
}

/* One syncfs() costs far less than an fsync() of each file of a layer. */
static int sync_parts(const struct staged_image *staging)
{
	AUTO_CLOSE int pin = openat(staging->scratch.dir, IMAGE_PIN_FILE, O_RDONLY | O_CLOEXEC);

	TRY(pin);
	return staging->has_parts ? syncfs(pin) : fsync(pin);
}

/*
 * The store's blob of that name may be damaged, so it is replaced. Current readers are unaffected.
 */
static int move_blob_in(const struct staged_image *staging, const struct descriptor *blob,
			struct vitro_error *err)
{
	const struct store_path path = blob_path(&blob->digest);

	if (staging_has_blob(staging, blob) &&
	    renameat(staging->scratch.dir, path.text, staging->store.dir, path.text) < 0)
		return cannot_write(err);
	return 0;
}

int staging_move_in(const struct staged_image *staging, const struct stored_image *image,
		    struct vitro_error *err)
{
	if (sync_parts(staging) < 0)
		return cannot_write(err);
	for (size_t i = 0; i < image->layer_count; i++) {
		TRY(move_blob_in(staging, &image->layers[i].blob, err));
		TRY(layer_move_in(&staging->store, staging->scratch.dir, &image->layers[i].diff_id,
				  err));
	}
	TRY(move_blob_in(staging, &image->config, err));
	TRY(move_blob_in(staging, &image->manifest, err));
	if (sync_path(staging->store.dir, STORE_BLOBS) < 0 ||
	    sync_path(staging->store.dir, STORE_LAYERS) < 0)
		return cannot_write(err);
	return 0;
}

static int send_to_loader(const struct staged_image *staging, const struct stored_image *image,
			  struct progress_tracker *tracker, struct vitro_error *err)
{
	AUTO_CLOSE int archive = staging_temporary(staging, err);

	TRY(archive);
	TRY(export_staged_image(staging, image, image->name, archive, err));
	return staging->loader->load(staging->loader->context, archive, tracker, err);
}

int staging_publish(struct staged_image *staging, const struct stored_image *image,
		    struct progress_tracker *tracker, struct vitro_error *err)
{
	int status;

	if (staging->loader)
		return send_to_loader(staging, image, tracker, err);
	TRY(staging_pin(staging, image, err));
	TRY(staging_move_in(staging, image, err));
	TRY(store_lock(&staging->store, STORE_PINNING, err));
	status = renameat(staging->scratch.dir, IMAGE_PIN_FILE, staging->store.dir,
			  name_path(image->name).text);
	store_unlock(&staging->store);
	return status < 0 || sync_path(staging->store.dir, STORE_NAMES) < 0 ? cannot_write(err) : 0;
}

int blob_begin(struct blob_writer *writer, struct staged_image *staging, struct vitro_error *err)
{
	TRY(hasher_new(&writer->hasher, err));
	writer->staging = staging;
	snprintf(writer->path, sizeof(writer->path), STORE_BLOBS "/part-%d", gettid());
	writer->fd = openat(staging->scratch.dir, writer->path,
			    O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
	return writer->fd < 0 ? cannot_write(err) : 0;
}

int blob_write(struct blob_writer *writer, const void *bytes, size_t size, struct vitro_error *err)
{
	writer->size += size;
	if (writer->size > IMAGE_MAX_BYTES)
		return error_set(err, VITRO_E_TOO_LARGE, "a layer is larger than %u GiB",
				 (unsigned)(IMAGE_MAX_BYTES >> 30));
	hasher_add(writer->hasher, bytes, size);
	return write_all(writer->fd, bytes, size) < 0 ? cannot_write(err) : 0;
}

int blob_end(struct blob_writer *writer, struct descriptor *blob, struct vitro_error *err)
{
	int dir = writer->staging->scratch.dir;

	TRY(hasher_finish(writer->hasher, &blob->digest, err));
	blob->size = writer->size;
	if (renameat(dir, writer->path, dir, blob_path(&blob->digest).text) < 0)
		return cannot_write(err);
	writer->staging->has_parts = true;
	blob_writer_release(writer);
	return 0;
}

void blob_writer_release(struct blob_writer *writer)
{
	hasher_free(&writer->hasher);
	close_fd(&writer->fd);
	writer->size = 0;
}

int staging_add_document(struct staged_image *staging, const struct buffer *bytes,
			 struct descriptor *blob, struct vitro_error *err)
{
	AUTO_BLOB_WRITER struct blob_writer writer = BLOB_WRITER_INIT;

	TRY(blob_begin(&writer, staging, err));
	TRY(blob_write(&writer, bytes->data, bytes->size, err));
	return blob_end(&writer, blob, err);
}

int staging_add_file(struct staged_image *staging, int fd, const char *label,
		     struct progress_tracker *tracker, struct descriptor *blob,
		     struct vitro_error *err)
{
	AUTO_BLOB_WRITER struct blob_writer writer = BLOB_WRITER_INIT;
	AUTO_FREE char *bytes = malloc(COPY_SIZE);
	ssize_t got;

	if (!bytes)
		return error_no_memory(err);
	TRY(blob_begin(&writer, staging, err));
	while ((got = read_full(fd, bytes, COPY_SIZE)) > 0) {
		TRY(blob_write(&writer, bytes, (size_t)got, err));
		TRY(progress_tracker_add(tracker, (uint64_t)got, err));
	}
	if (got < 0)
		return error_from_errno(err, "cannot read %s", label);
	return blob_end(&writer, blob, err);
}
