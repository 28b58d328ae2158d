#include "image/oci/manifest.h"

#include <stdio.h>

#include "image/oci/document.h"
#include "proto/image_limits.h"
#include "json/members.h"

#define DOCKER_MANIFESTS "application/vnd.docker.distribution.manifest."

static bool is(const char *text, const char *expected)
{
	return text && strcmp(text, expected) == 0;
}

void descriptor_set_type(struct descriptor *descriptor, const char *media_type)
{
	snprintf(descriptor->media_type, sizeof(descriptor->media_type), "%s", media_type);
}

int descriptor_parse(const json_t *json, struct descriptor *descriptor, struct vitro_error *err)
{
	const char *media_type = string_at(json, "mediaType");
	const json_t *size = json_object_get(json, "size");

	TRY(digest_parse(string_at(json, "digest"), &descriptor->digest, err));
	if (!json_is_integer(size) || json_integer_value(size) < 0)
		return error_set(err, VITRO_E_BAD_INPUT, "no size is given for sha256:%s",
				 descriptor->digest.hex);
	if (media_type && strlen(media_type) >= sizeof(descriptor->media_type))
		return error_set(err, VITRO_E_BAD_INPUT, "the media type of sha256:%s is too long",
				 descriptor->digest.hex);
	descriptor->size = (uint64_t)json_integer_value(size);
	descriptor_set_type(descriptor, media_type ? media_type : "");
	return 0;
}

json_t *descriptor_to_json(const struct descriptor *descriptor)
{
	return json_pack("{s:s, s:s+, s:I}", "mediaType", descriptor->media_type, "digest",
			 DIGEST_PREFIX, descriptor->digest.hex, "size",
			 (json_int_t)descriptor->size);
}

const json_t *index_entries(const json_t *document)
{
	const json_t *entries = json_object_get(document, "manifests");

	return json_is_array(entries) ? entries : NULL;
}

/* A later variant may need instructions that this processor lacks, so it is the last resort. */
enum fit { FIT_NONE, FIT_LATER_VARIANT, FIT_UNSTATED, FIT_EXACT };

static bool may_be_image(const json_t *entry)
{
	const char *type = string_at(entry, "mediaType");
	const char *artifact = string_at(entry, "artifactType");

	if (artifact && !is(artifact, MEDIA_CONFIG) && !is(artifact, MEDIA_DOCKER_CONFIG))
		return false;
	/* Schema 1 is let through, for an error that names it. */
	return !type || is(type, MEDIA_INDEX) || is(type, MEDIA_MANIFEST) ||
	       strncmp(type, DOCKER_MANIFESTS, strlen(DOCKER_MANIFESTS)) == 0;
}

static enum fit fit_of(const json_t *entry)
{
	const json_t *platform = json_object_get(entry, "platform");
	const char *variant = string_at(platform, "variant");

	if (!may_be_image(entry))
		return FIT_NONE;
	if (!json_is_object(platform))
		return FIT_UNSTATED;
	if (!is(string_at(platform, "os"), "linux") ||
	    !is(string_at(platform, "architecture"), THIS_ARCHITECTURE))
		return FIT_NONE;
	return !variant || !*variant || is(variant, BASE_VARIANT) ? FIT_EXACT : FIT_LATER_VARIANT;
}

static int report_no_platform(const json_t *entries, struct vitro_error *err)
{
	AUTO_BUFFER struct buffer offered = { 0 };

	for (size_t i = 0; i < json_array_size(entries) && offered.size < 400; i++) {
		const json_t *platform = json_object_get(json_array_get(entries, i), "platform");
		const char *architecture = string_at(platform, "architecture");
		const char *os = string_at(platform, "os");

		/* Attestations are listed as unknown/unknown. */
		if (os && architecture && !is(os, "unknown") &&
		    may_be_image(json_array_get(entries, i)))
			buffer_printf(&offered, "%s%.40s/%.40s",
				      offered.size ? ", " : ", only for ", os, architecture);
	}
	return error_set(err, VITRO_E_BAD_INPUT,
			 "the image has no build for linux/" THIS_ARCHITECTURE "%s",
			 buffer_text(&offered));
}

/* Of two later variants, the earlier runs on more processors. */
static bool is_earlier_variant(const json_t *entry, const json_t *other)
{
	return strverscmp(string_at(entry, "platform.variant"),
			  string_at(other, "platform.variant")) < 0;
}

int index_choose(const json_t *entries, struct descriptor *chosen, struct vitro_error *err)
{
	const json_t *best = NULL;
	enum fit best_fit = FIT_NONE;

	for (size_t i = 0; i < json_array_size(entries); i++) {
		const json_t *entry = json_array_get(entries, i);
		const enum fit fit = fit_of(entry);

		if (fit > best_fit || (fit == best_fit && fit == FIT_LATER_VARIANT &&
				       is_earlier_variant(entry, best))) {
			best = entry;
			best_fit = fit;
		}
	}
	return best ? descriptor_parse(best, chosen, err) : report_no_platform(entries, err);
}

static int add_layer(const json_t *json, struct stored_image *image, struct vitro_error *err)
{
	struct stored_layer *layer = ARRAY_ADD(image->layers, image->layer_count);

	if (!layer)
		return error_no_memory(err);
	TRY(descriptor_parse(json, &layer->blob, err));
	if (strstr(layer->blob.media_type, "+encrypted"))
		return error_set(err, VITRO_E_BAD_INPUT, "the image's layers are encrypted");
	if (layer->blob.size > IMAGE_MAX_BYTES)
		return error_set(err, VITRO_E_TOO_LARGE, "layer sha256:%s is larger than %u GiB",
				 layer->blob.digest.hex, (unsigned)(IMAGE_MAX_BYTES >> 30));
	return 0;
}

int manifest_parse(const json_t *document, struct stored_image *image, struct vitro_error *err)
{
	json_int_t version = integer_at(document, "schemaVersion");
	const json_t *config = json_object_get(document, "config");
	const json_t *layers = json_object_get(document, "layers");
	const char *config_type = image->config.media_type;

	if (version == 1)
		return with_hint(error_set(err, VITRO_E_BAD_INPUT,
					   "the image has a manifest of Docker's retired schema 1"),
				 err, "push it again with a current tool");
	if (version != 2 || !config || (layers && !json_is_array(layers) && !json_is_null(layers)))
		return error_set(err, VITRO_E_BAD_INPUT, "the manifest does not describe an image");
	TRY(descriptor_parse(config, &image->config, err));
	if (*config_type && !is(config_type, MEDIA_CONFIG) &&
	    !is(config_type, MEDIA_DOCKER_CONFIG) && !is(config_type, "application/octet-stream"))
		return error_set(err, VITRO_E_BAD_INPUT,
				 "this is not a container image but an artifact of the type %s",
				 config_type);
	if (json_array_size(layers) > IMAGE_MAX_LAYERS)
		return error_set(err, VITRO_E_TOO_LARGE, "the image has more than %d layers",
				 IMAGE_MAX_LAYERS);
	for (size_t i = 0; i < json_array_size(layers); i++)
		TRY(add_layer(json_array_get(layers, i), image, err));
	descriptor_set_type(&image->manifest,
			    is(string_at(document, "mediaType"), MEDIA_DOCKER_MANIFEST)
				    ? MEDIA_DOCKER_MANIFEST
				    : MEDIA_MANIFEST);
	return 0;
}

int manifest_write(const struct stored_image *image, struct buffer *out, struct vitro_error *err)
{
	json_auto_t *manifest =
		json_pack("{s:i, s:s, s:o, s:[]}", "schemaVersion", 2, "mediaType", MEDIA_MANIFEST,
			  "config", descriptor_to_json(&image->config), "layers");

	for (size_t i = 0; i < image->layer_count; i++) {
		struct descriptor blob = image->layers[i].blob;

		/* A layer of a commit's base image may have Docker's media type for gzip. */
		if (strstr(blob.media_type, ".tar.gzip"))
			descriptor_set_type(&blob, MEDIA_LAYER "+gzip");
		if (json_array_append_new(json_object_get(manifest, "layers"),
					  descriptor_to_json(&blob)) < 0)
			return error_no_memory(err);
	}
	return document_write(manifest, out, err);
}
