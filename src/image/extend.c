#include "image/extend.h"

#include <sys/stat.h>

#include "fs/tar/tar_reader.h"
#include "image/oci/config.h"
#include "image/oci/decompress.h"
#include "image/oci/document.h"
#include "image/oci/manifest.h"
#include "image/store/unpack.h"
#include "proto/image_limits.h"

struct decoding {
	struct decoder *decoder;
	struct blob_writer *writer;
};

static ssize_t decode_to_blob(void *context, const void **bytes, struct vitro_error *err)
{
	const struct decoding *decoding = context;
	const ssize_t got = decoder_read(decoding->decoder, bytes, err);

	if (got > 0)
		TRY(blob_write(decoding->writer, *bytes, (size_t)got, err));
	return got;
}

/*
 * The data passes through the tar reader, so that gigabytes of zeros after the archive's end are
 * not stored.
 */
static int add_decoded(struct staged_image *staging, const struct extension *extension,
		       struct progress_tracker *tracker, struct descriptor *blob,
		       struct vitro_error *err)
{
	AUTO_BLOB_WRITER struct blob_writer writer = BLOB_WRITER_INIT;
	AUTO_DECODER struct decoder *decoder = NULL;

	TRY(decoder_new(&decoder, extension->tar, extension->label, tracker, err));
	TRY(blob_begin(&writer, staging, err));
	TRY(tar_check(decode_to_blob, &(struct decoding){ decoder, &writer }, extension->label,
		      err));
	return blob_end(&writer, blob, err);
}

/* The tar is stored unchanged if OCI supports its compression. */
static int add_layer(struct staged_image *staging, const struct extension *extension,
		     struct progress_tracker *tracker, struct stored_layer *layer,
		     struct vitro_error *err)
{
	struct layer_job job = { .blob = &layer->blob, .label = extension->label };
	enum compression compression = compression_detect(extension->tar);
	struct stat st;

	if (fstat(extension->tar, &st) < 0 || lseek(extension->tar, 0, SEEK_SET) < 0)
		return error_from_errno(err, "cannot read %s", extension->label);
	descriptor_set_type(&layer->blob, compression_media_type(compression));
	progress_tracker_begin(tracker, "reading", extension->label, (uint64_t)st.st_size, 1);
	if (compression == COMPRESSION_OTHER)
		TRY(add_decoded(staging, extension, tracker, &layer->blob, err));
	else
		TRY(staging_add_file(staging, extension->tar, extension->label, tracker,
				     &layer->blob, err));
	progress_tracker_begin(tracker, extension->verb, extension->name, layer->blob.size, 1);
	return layer_unpack(staging, &job, tracker, &layer->diff_id, err);
}

int stage_documents(struct staged_image *staging, const json_t *config, struct stored_image *image,
		    struct vitro_error *err)
{
	AUTO_BUFFER struct buffer bytes = { 0 };

	TRY(document_write(config, &bytes, err));
	if (bytes.size > IMAGE_MAX_DOCUMENT)
		return error_set(err, VITRO_E_TOO_LARGE,
				 "the image's configuration would be larger than %u MiB",
				 IMAGE_MAX_DOCUMENT >> 20);
	TRY(config_parse(&bytes, image, err));
	descriptor_set_type(&image->config, MEDIA_CONFIG);
	TRY(staging_add_document(staging, &bytes, &image->config, err));
	buffer_resize(&bytes, 0);
	TRY(manifest_write(image, &bytes, err));
	descriptor_set_type(&image->manifest, MEDIA_MANIFEST);
	TRY(staging_add_document(staging, &bytes, &image->manifest, err));
	image->origin = image->manifest.digest;
	return 0;
}

int extend_image(struct staged_image *staging, const struct extension *extension,
		 struct progress_tracker *tracker, struct vitro_error *err)
{
	AUTO_STORED_IMAGE struct stored_image image = { .name = strdup(extension->name) };
	size_t below = extension->base ? extension->base->layer_count : 0;

	if (below >= IMAGE_MAX_LAYERS)
		return error_set(err, VITRO_E_TOO_LARGE, "the image would have more than %d layers",
				 IMAGE_MAX_LAYERS);
	image.layers = calloc(below + 1, sizeof(*image.layers));
	if (!image.name || !image.layers)
		return error_no_memory(err);
	image.layer_count = below + 1;
	for (size_t i = 0; i < below; i++)
		image.layers[i] = extension->base->layers[i];
	TRY(add_layer(staging, extension, tracker, &image.layers[below], err));
	TRY(config_add_layer(extension->config, &image.layers[below].diff_id, extension->origin,
			     err));
	TRY(stage_documents(staging, extension->config, &image, err));
	if (extension->id)
		*extension->id = image.config.digest;
	if (extension->record &&
	    stored_image_write(staging->scratch.dir, extension->record, &image) < 0)
		return error_from_errno(err, "cannot write to the image store");
	return staging_publish(staging, &image, tracker, err);
}
