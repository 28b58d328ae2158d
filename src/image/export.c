#include "image/export.h"

#include <fcntl.h>
#include <stdio.h>

#include "base/io.h"
#include "base/sigpipe.h"
#include "image/extend.h"
#include "image/image.h"
#include "image/oci/config.h"
#include "image/oci/decompress.h"
#include "image/oci/document.h"
#include "image/oci/manifest.h"

#define BLOB_DIRECTORY "blobs/sha256"
#define COPY_SIZE (256U << 10)

static int add_directory(struct sink *tar, const char *path, struct vitro_error *err)
{
	return tar->add(
		tar, &(struct record){ .type = RECORD_DIRECTORY, .path = path, .mode = 0755 }, err);
}

static int begin_file(struct sink *tar, const char *path, uint64_t size, struct vitro_error *err)
{
	struct record record = { .type = RECORD_FILE, .path = path, .mode = 0644, .size = size };

	return tar->add(tar, &record, err);
}

/* Takes ownership of `json`. */
static int add_document(struct sink *tar, const char *path, json_t *json, struct vitro_error *err)
{
	json_auto_t *owned = json;
	AUTO_BUFFER struct buffer bytes = { 0 };

	TRY(document_write(owned, &bytes, err));
	TRY(begin_file(tar, path, bytes.size, err));
	TRY(tar->write(tar, 0, bytes.data, bytes.size, err));
	return tar->end_file(tar, bytes.size, err);
}

static int begin_blob(struct sink *tar, const struct descriptor *blob, struct vitro_error *err)
{
	char path[sizeof(BLOB_DIRECTORY "/") + DIGEST_DIGITS];

	snprintf(path, sizeof(path), BLOB_DIRECTORY "/%s", blob->digest.hex);
	return begin_file(tar, path, blob->size, err);
}

static int add_blob(struct sink *tar, const struct staged_image *staging,
		    const struct descriptor *blob, struct vitro_error *err)
{
	AUTO_CLOSE int fd = staging_open_blob(staging, &blob->digest, err);
	AUTO_FREE char *bytes = malloc(COPY_SIZE);
	uint64_t done = 0;
	ssize_t got;

	TRY(fd);
	if (!bytes)
		return error_no_memory(err);
	TRY(begin_blob(tar, blob, err));
	while ((got = read_full(fd, bytes, COPY_SIZE)) > 0 && (uint64_t)got <= blob->size - done) {
		TRY(tar->write(tar, done, bytes, (size_t)got, err));
		done += (uint64_t)got;
	}
	if (got < 0)
		return error_from_errno(err, "cannot read the blob sha256:%s", blob->digest.hex);
	if (got > 0 || done != blob->size)
		return error_set(err, VITRO_E_BAD_INPUT, "the stored blob sha256:%s is damaged",
				 blob->digest.hex);
	return tar->end_file(tar, done, err);
}

static bool is_duplicate_blob(const struct stored_image *image, size_t index)
{
	for (size_t i = 0; i < index; i++)
		if (digest_equal(&image->layers[i].blob.digest, &image->layers[index].blob.digest))
			return true;
	return false;
}

static json_t *oci_index(const struct stored_image *image, const struct reference *reference)
{
	json_auto_t *entry = descriptor_to_json(&image->manifest);

	if (*reference->tag &&
	    json_object_set_new(entry, "annotations",
				json_pack("{s:s, s:s++++}", ANNOTATION_TAG, reference->tag,
					  ANNOTATION_NAME, reference->registry, "/",
					  reference->repository, ":", reference->tag)) < 0)
		return NULL;
	return json_pack("{s:i, s:s, s:[O]}", "schemaVersion", 2, "mediaType", MEDIA_INDEX,
			 "manifests", entry);
}

static json_t *docker_manifest(const struct stored_image *image, const struct reference *reference)
{
	json_auto_t *layers = json_array();

	for (size_t i = 0; i < image->layer_count; i++)
		if (json_array_append_new(layers, json_pack("s+", BLOB_DIRECTORY "/",
							    image->layers[i].blob.digest.hex)) < 0)
			return NULL;
	return json_pack("[{s:s+, s:[s*], s:O}]", "Config", BLOB_DIRECTORY "/",
			 image->config.digest.hex, "RepoTags",
			 *reference->tag ? reference->name : NULL, "Layers", layers);
}

/* Writes everything but the layers. */
static int begin_archive(const struct staged_image *staging, const struct stored_image *image,
			 const char *name, struct sink *tar, struct vitro_error *err)
{
	struct reference reference;

	TRY(reference_parse(name, &reference, err));
	TRY(add_document(tar, "oci-layout", json_pack("{s:s}", "imageLayoutVersion", "1.0.0"),
			 err));
	TRY(add_document(tar, "index.json", oci_index(image, &reference), err));
	TRY(add_document(tar, "manifest.json", docker_manifest(image, &reference), err));
	TRY(add_directory(tar, "blobs", err));
	TRY(add_directory(tar, BLOB_DIRECTORY, err));
	TRY(add_blob(tar, staging, &image->manifest, err));
	return add_blob(tar, staging, &image->config, err);
}

int export_staged_image(const struct staged_image *staging, const struct stored_image *image,
			const char *name, int fd, struct vitro_error *err)
{
	AUTO_SINK struct sink *tar = NULL;

	TRY(tar_writer_new(fd, &(struct tar_write_options){ 0 }, &tar, err));
	TRY(begin_archive(staging, image, name, tar, err));
	for (size_t i = 0; i < image->layer_count; i++)
		if (!is_duplicate_blob(image, i) && i >= staging->loaded_layers)
			TRY(add_blob(tar, staging, &image->layers[i].blob, err));
	return tar->finish(tar, err);
}

/* One run of a layer's generator. */
struct pass {
	struct sink *tar; /* NULL in the first */
	uint64_t limit;
	struct hasher *hasher;
	uint64_t size;
	struct vitro_error failure;
};

static int take_bytes(void *context, const void *bytes, size_t size)
{
	struct pass *pass = context;

	if (pass->tar && pass->size + size <= pass->limit &&
	    pass->tar->write(pass->tar, pass->size, bytes, size, &pass->failure) < 0) {
		errno = EIO;
		return -1;
	}
	hasher_add(pass->hasher, bytes, size);
	pass->size += size;
	return 0;
}

/* Describes the layer in `blob`. With a `tar`, it also writes as many bytes as `blob` had. */
static int generate(const struct layer_generator *generator, struct sink *tar,
		    struct descriptor *blob, struct vitro_error *err)
{
	AUTO_HASHER struct hasher *hasher = NULL;
	struct pass pass = { .tar = tar, .limit = blob->size };
	const struct tar_write_options output = { .write = take_bytes, .context = &pass };
	int status;

	TRY(hasher_new(&hasher, err));
	pass.hasher = hasher;
	status = generator->run(generator->context, &output, err);
	if (status < 0)
		return pass.failure.code ? error_copy(err, &pass.failure) : status;
	blob->size = pass.size;
	return hasher_finish(hasher, &blob->digest, err);
}

int export_generated_image(struct staged_image *staging, const char *name, json_t *config,
			   const struct layer_generator *generator, int fd, struct vitro_error *err)
{
	AUTO_STORED_IMAGE struct stored_image image = { 0 };
	struct stored_layer *layer = ARRAY_ADD(image.layers, image.layer_count);
	AUTO_SINK struct sink *tar = NULL;
	HOLD_SIGPIPE;

	if (!layer)
		return error_no_memory(err);
	descriptor_set_type(&layer->blob, compression_media_type(COMPRESSION_NONE));
	TRY(generate(generator, NULL, &layer->blob, err));
	layer->diff_id = layer->blob.digest;
	config_drop_layers(config);
	TRY(config_add_layer(config, &layer->diff_id, "vitro image export", err));
	TRY(stage_documents(staging, config, &image, err));

	TRY(tar_writer_new(fd, &(struct tar_write_options){ 0 }, &tar, err));
	TRY(begin_archive(staging, &image, name, tar, err));
	TRY(begin_blob(tar, &layer->blob, err));
	TRY(generate(generator, tar, &layer->blob, err));
	if (!digest_equal(&layer->blob.digest, &layer->diff_id))
		return with_hint(error_set(err, VITRO_E_IO,
					   "the files of %s changed while they were exported",
					   name),
				 err, "try again when no package is being installed");
	TRY(tar->end_file(tar, layer->blob.size, err));
	return tar->finish(tar, err);
}

int image_export(const char *name, int fd, struct vitro_error *err)
{
	HOLD_SIGPIPE;
	/*
	 * The staging directory only holds a pin, so that removing the image during the export is
	 * safe.
	 */
	AUTO_STAGING struct staged_image staging = STAGING_INIT;
	AUTO_STORED_IMAGE struct stored_image image = { 0 };
	struct reference reference;

	TRY(reference_parse(name, &reference, err));
	TRY(staging_open(&staging, err));
	TRY(store_pin(&staging.store, &reference, staging.scratch.dir, err));
	TRY(pin_read(staging.scratch.dir, reference.name, &image, err));
	return export_staged_image(&staging, &image, reference.name, fd, err);
}
