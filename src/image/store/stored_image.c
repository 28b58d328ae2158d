#include "image/store/stored_image.h"

#include <fcntl.h>

#include "base/io.h"
#include "proto/image_limits.h"

/* A list of empty strings takes more room here than in the JSON that it came from. */
#define MAX_FILE (4 * (size_t)IMAGE_MAX_DOCUMENT)

static void digest_field(struct wire *wire, struct digest *digest)
{
	wire_text(wire, digest->hex, sizeof(digest->hex));
}

static void descriptor_codec(struct wire *wire, void *object)
{
	struct descriptor *descriptor = object;

	wire_text(wire, descriptor->media_type, sizeof(descriptor->media_type));
	digest_field(wire, &descriptor->digest);
	wire_u64(wire, &descriptor->size);
}

static void layer_codec(struct wire *wire, void *object)
{
	struct stored_layer *layer = object;

	wire_nested(wire, descriptor_codec, &layer->blob);
	digest_field(wire, &layer->diff_id);
}

static void image_codec(struct wire *wire, void *object)
{
	struct stored_image *image = object;

	wire_string(wire, &image->name);
	wire_nested(wire, descriptor_codec, &image->manifest);
	wire_nested(wire, descriptor_codec, &image->config);
	WIRE_ARRAY(wire, layer_codec, image->layers, image->layer_count);
	wire_string(wire, &image->created);
	wire_string(wire, &image->defaults.user);
	wire_string(wire, &image->defaults.workdir);
	wire_strlist(wire, &image->defaults.env);
	wire_strlist(wire, &image->defaults.entrypoint);
	wire_strlist(wire, &image->defaults.cmd);
	/* This follows all required fields, so that a truncated file lacks it. */
	digest_field(wire, &image->origin);
	wire_string(wire, &image->defaults.host_mark);
	wire_string(wire, &image->defaults.committed_from);
}

void stored_image_release(struct stored_image *image)
{
	wire_free(image_codec, image);
	*image = (struct stored_image){ 0 };
}

static bool is_valid(const struct stored_image *image)
{
	for (size_t i = 0; i < image->layer_count; i++)
		if (!digest_is_hex(image->layers[i].blob.digest.hex) ||
		    !digest_is_hex(image->layers[i].diff_id.hex))
			return false;
	return image->name && digest_is_hex(image->origin.hex) &&
	       digest_is_hex(image->manifest.digest.hex) && digest_is_hex(image->config.digest.hex);
}

int stored_image_read(int dir, const char *path, struct stored_image *image)
{
	AUTO_BUFFER struct buffer bytes = { 0 };

	TRY(read_file(dir, path, MAX_FILE, &bytes));
	if (wire_decode_stored(image_codec, image, bytes.data, bytes.size) < 0) {
		*image = (struct stored_image){ 0 };
		if (errno == ENOMEM)
			return -1;
	} else if (is_valid(image)) {
		return 0;
	}
	stored_image_release(image);
	errno = EBADMSG;
	return -1;
}

int stored_image_write(int dir, const char *path, const struct stored_image *image)
{
	AUTO_BUFFER struct buffer bytes = { 0 };
	AUTO_CLOSE int fd = openat(dir, path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

	if (fd < 0 || wire_encode(image_codec, image, &bytes) < 0)
		return -1;
	return write_all(fd, bytes.data, bytes.size);
}
