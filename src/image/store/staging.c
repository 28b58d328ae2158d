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

int draft_open(struct draft *draft, struct vitro_error *err)
{
	TRY(store_open(&draft->store, err));
	TRY(scratch_create(&draft->scratch, err));
	if (mkdirat(draft->scratch.dir, STORE_BLOBS, 0700) < 0 ||
	    mkdirat(draft->scratch.dir, STORE_LAYERS, 0700) < 0)
		return cannot_write(err);
	return 0;
}

void draft_close(struct draft *draft)
{
	store_close(&draft->store);
	if (draft->scratch.dir < 0) {
		scratch_release(&draft->scratch);
		return;
	}
	/* Blobs first: on a full disk, the sweep needs some room of its own. */
	remove_tree(draft->scratch.dir, STORE_BLOBS);
	scratch_release(&draft->scratch);
	scratch_sweep(NULL);
}

int draft_wait_for_turn(const struct draft *draft, const char *name, struct meter *meter,
			struct vitro_error *err)
{
	int has_turn;

	while ((has_turn = store_take_turn(&draft->store, name, err)) == 0) {
		TRY(meter_add(meter, 0, err));
		clock_sleep(METER_INTERVAL / 4);
	}
	return has_turn;
}

int draft_pin(const struct draft *draft, const struct stored_image *image, struct vitro_error *err)
{
	int dir = draft->scratch.dir;
	int code;

	if (stored_image_write(dir, NEXT_PIN, image) < 0)
		return cannot_write(err);
	TRY(store_lock(&draft->store, STORE_PINNING, err));
	code = renameat(dir, NEXT_PIN, dir, IMAGE_PIN_FILE) < 0 ? cannot_write(err) : 0;
	store_unlock(&draft->store);
	return code;
}

bool draft_has_blob(const struct draft *draft, const struct descriptor *blob)
{
	return faccessat(draft->scratch.dir, blob_path(&blob->digest).text, F_OK, 0) == 0;
}

int draft_open_blob(const struct draft *draft, const struct digest *digest, struct vitro_error *err)
{
	int fd = openat(draft->scratch.dir, blob_path(digest).text, O_RDONLY | O_CLOEXEC);

	if (fd < 0 && errno == ENOENT)
		fd = openat(draft->store.dir, blob_path(digest).text, O_RDONLY | O_CLOEXEC);
	return fd >= 0 ? fd : error_from_errno(err, "cannot open the blob sha256:%s", digest->hex);
}

int draft_read_document(const struct draft *draft, const struct digest *digest, struct buffer *out,
			struct vitro_error *err)
{
	AUTO_CLOSE int fd = draft_open_blob(draft, digest, err);

	TRY(fd);
	if (read_to_end(fd, IMAGE_MAX_DOCUMENT, out) == 0)
		return 0;
	if (errno == EFBIG)
		return error_set(err, VITRO_E_TOO_LARGE,
				 "the image has a manifest or configuration of more than %u MiB",
				 IMAGE_MAX_DOCUMENT >> 20);
	return error_from_errno(err, "cannot read the blob sha256:%s", digest->hex);
}

int draft_temporary(const struct draft *draft, struct vitro_error *err)
{
	AUTO_CLOSE int fd = openat(draft->scratch.dir, "temporary",
				   O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

	if (fd < 0 || unlinkat(draft->scratch.dir, "temporary", 0) < 0)
		return cannot_write(err);
	return take_fd(&fd);
}

static int sync_path(int dir, const char *path)
{
	AUTO_CLOSE int fd = openat(dir, path, O_RDONLY | O_CLOEXEC);

	return fd < 0 ? -1 : fsync(fd);
}

/* One syncfs() costs far less than an fsync() of each file of a layer. */
static int sync_parts(const struct draft *draft)
{
	AUTO_CLOSE int pin = openat(draft->scratch.dir, IMAGE_PIN_FILE, O_RDONLY | O_CLOEXEC);

	TRY(pin);
	return draft->has_parts ? syncfs(pin) : fsync(pin);
}

/*
 * The store's blob of that name may be damaged, so it is replaced. Current readers are unaffected.
 */
static int move_blob_in(const struct draft *draft, const struct descriptor *blob,
			struct vitro_error *err)
{
	const struct store_path path = blob_path(&blob->digest);

	if (draft_has_blob(draft, blob) &&
	    renameat(draft->scratch.dir, path.text, draft->store.dir, path.text) < 0)
		return cannot_write(err);
	return 0;
}

int draft_move_in(const struct draft *draft, const struct stored_image *image,
		  struct vitro_error *err)
{
	if (sync_parts(draft) < 0)
		return cannot_write(err);
	for (size_t i = 0; i < image->layer_count; i++) {
		TRY(move_blob_in(draft, &image->layers[i].blob, err));
		TRY(layer_move_in(&draft->store, draft->scratch.dir, &image->layers[i].diff_id,
				  err));
	}
	TRY(move_blob_in(draft, &image->config, err));
	TRY(move_blob_in(draft, &image->manifest, err));
	if (sync_path(draft->store.dir, STORE_BLOBS) < 0 ||
	    sync_path(draft->store.dir, STORE_LAYERS) < 0)
		return cannot_write(err);
	return 0;
}

static int send_to_loader(const struct draft *draft, const struct stored_image *image, struct meter *meter,
		   struct vitro_error *err)
{
	AUTO_CLOSE int archive = draft_temporary(draft, err);

	TRY(archive);
	TRY(export_draft(draft, image, image->name, archive, err));
	return draft->outlet->take(draft->outlet->context, archive, meter, err);
}

int draft_publish(struct draft *draft, const struct stored_image *image, struct meter *meter,
		  struct vitro_error *err)
{
	int status;

	if (draft->outlet)
		return send_to_loader(draft, image, meter, err);
	TRY(draft_pin(draft, image, err));
	TRY(draft_move_in(draft, image, err));
	TRY(store_lock(&draft->store, STORE_PINNING, err));
	status = renameat(draft->scratch.dir, IMAGE_PIN_FILE, draft->store.dir,
			  name_path(image->name).text);
	store_unlock(&draft->store);
	return status < 0 || sync_path(draft->store.dir, STORE_NAMES) < 0 ? cannot_write(err) : 0;
}

int blob_begin(struct blob_writer *writer, struct draft *draft, struct vitro_error *err)
{
	TRY(hasher_new(&writer->hasher, err));
	writer->draft = draft;
	snprintf(writer->path, sizeof(writer->path), STORE_BLOBS "/part-%d", gettid());
	writer->fd = openat(draft->scratch.dir, writer->path,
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
	int dir = writer->draft->scratch.dir;

	TRY(hasher_finish(writer->hasher, &blob->digest, err));
	blob->size = writer->size;
	if (renameat(dir, writer->path, dir, blob_path(&blob->digest).text) < 0)
		return cannot_write(err);
	writer->draft->has_parts = true;
	blob_writer_release(writer);
	return 0;
}

void blob_writer_release(struct blob_writer *writer)
{
	hasher_free(&writer->hasher);
	close_fd(&writer->fd);
	writer->size = 0;
}

int draft_add_document(struct draft *draft, const struct buffer *bytes, struct descriptor *blob,
		       struct vitro_error *err)
{
	AUTO_BLOB_WRITER struct blob_writer writer = BLOB_WRITER_INIT;

	TRY(blob_begin(&writer, draft, err));
	TRY(blob_write(&writer, bytes->data, bytes->size, err));
	return blob_end(&writer, blob, err);
}

int draft_add_file(struct draft *draft, int fd, const char *label, struct meter *meter,
		   struct descriptor *blob, struct vitro_error *err)
{
	AUTO_BLOB_WRITER struct blob_writer writer = BLOB_WRITER_INIT;
	AUTO_FREE char *bytes = malloc(COPY_SIZE);
	ssize_t got;

	if (!bytes)
		return error_no_memory(err);
	TRY(blob_begin(&writer, draft, err));
	while ((got = read_full(fd, bytes, COPY_SIZE)) > 0) {
		TRY(blob_write(&writer, bytes, (size_t)got, err));
		TRY(meter_add(meter, (uint64_t)got, err));
	}
	if (got < 0)
		return error_from_errno(err, "cannot read %s", label);
	return blob_end(&writer, blob, err);
}
