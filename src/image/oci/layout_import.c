#include "image/oci/layout_import.h"

#include "image/oci/decompress.h"
#include "image/oci/document.h"
#include "image/oci/manifest.h"
#include "image/store/assemble.h"
#include "proto/image_limits.h"
#include "json/members.h"

static int fetch_blob(void *context, const struct descriptor *blob, struct descriptor *found,
		      struct vitro_error *err)
{
	AUTO_FREE char *path = format_text("blobs/sha256/%s", blob->digest.hex);

	return path ? image_layout_stage(context, path, found, err) : error_no_memory(err);
}

static int read_document(void *context, const struct descriptor *document, bool is_manifest,
			 struct buffer *out, struct vitro_error *err)
{
	const struct image_layout *layout = context;
	struct descriptor found = *document;

	(void)is_manifest;
	if (faccessat(layout->staging->scratch.dir, blob_path(&document->digest).text, F_OK, 0) < 0)
		TRY(fetch_blob(context, document, &found, err));
	return staging_read_document(layout->staging, &found.digest, out, err);
}

static int read_json(const struct image_layout *layout, const char *path, json_t **json,
		     struct vitro_error *err)
{
	AUTO_BUFFER struct buffer bytes = { 0 };

	TRY(image_layout_read(layout, path, &bytes, err));
	return document_parse(&bytes, path, json, err);
}

/* A web application's files may well have a manifest.json too. */
bool image_layout_holds_images(const struct image_layout *layout)
{
	json_auto_t *manifest = NULL;

	return image_layout_has(layout, LAYOUT_MARK) ||
	       (image_layout_has(layout, SAVE_MANIFEST) &&
		read_json(layout, SAVE_MANIFEST, &manifest, NULL) == 0 &&
		json_object_get(json_array_get(manifest, 0), "Config"));
}

static int report_ambiguous(const struct image_layout *layout, const struct strlist *names,
			    struct vitro_error *err)
{
	AUTO_BUFFER struct buffer list = { 0 };

	for (size_t i = 0; i < names->count && list.size < 400; i++)
		buffer_printf(&list, "%s %.255s", i ? "," : ":", names->items[i]);
	return with_hint(error_set(err, VITRO_E_BAD_INPUT, "%s holds several images%s",
				   layout->label, buffer_text(&list)),
			 err, "import it under the name or the tag of the one that you want");
}

static const char *entry_name(const json_t *entry)
{
	const json_t *annotations = json_object_get(entry, "annotations");
	const char *name = json_c_string(json_object_get(annotations, ANNOTATION_NAME));

	return name ? name : json_c_string(json_object_get(annotations, ANNOTATION_TAG));
}

static bool has_whole_name(const json_t *entry, const struct reference *reference)
{
	return reference_matches(reference, entry_name(entry));
}

static bool has_tag(const json_t *entry, const struct reference *reference)
{
	const char *tag = json_c_string(
		json_object_get(json_object_get(entry, "annotations"), ANNOTATION_TAG));

	return tag && strcmp(tag, reference->tag) == 0;
}

/* Drops the entries that fail the test, unless all do. */
static int filter_entries(json_t **entries, bool (*test)(const json_t *, const struct reference *),
			  const struct reference *reference)
{
	json_auto_t *kept = json_array();

	for (size_t i = 0; i < json_array_size(*entries); i++)
		if (test(json_array_get(*entries, i), reference))
			TRY(json_array_append(kept, json_array_get(*entries, i)));
	if (json_array_size(kept) > 0) {
		json_decref(*entries);
		*entries = take_pointer(&kept);
	}
	return 0;
}

/*
 * Entries may differ by platform. If they are different images with different names, the choice is
 * ambiguous.
 */
static int check_unique(const struct image_layout *layout, const json_t *entries,
			struct vitro_error *err)
{
	const json_t *first = json_array_get(entries, 0);
	AUTO_STRLIST struct strlist names = { 0 };
	bool differ = false;

	for (size_t i = 0; i < json_array_size(entries); i++) {
		const json_t *entry = json_array_get(entries, i);
		const char *name = entry_name(entry);

		if (name && names.count < 16 && !strlist_has(&names, name) &&
		    strlist_add(&names, name) < 0)
			return error_no_memory(err);
		differ |= !json_equal(json_object_get(entry, "digest"),
				      json_object_get(first, "digest"));
	}
	return differ && names.count > 1 ? report_ambiguous(layout, &names, err) : 0;
}

static int manifest_from_layout(const struct image_layout *layout,
				const struct image_source *source, json_t *index,
				const struct reference *reference, struct buffer *top,
				struct vitro_error *err)
{
	json_auto_t *entries = json_incref(json_object_get(index, "manifests"));
	struct descriptor chosen;

	if (filter_entries(&entries, has_whole_name, reference) < 0 ||
	    filter_entries(&entries, has_tag, reference) < 0)
		return error_no_memory(err);
	TRY(check_unique(layout, entries, err));
	TRY(index_choose(entries, &chosen, err));
	return source_read(source, &chosen, true, top, err);
}

static int choose_saved(const struct image_layout *layout, const json_t *images,
			const struct reference *reference, const json_t **chosen,
			struct vitro_error *err)
{
	AUTO_STRLIST struct strlist names = { 0 };

	for (size_t i = 0; i < json_array_size(images); i++) {
		const json_t *tags = json_object_get(json_array_get(images, i), "RepoTags");

		*chosen = json_array_get(images, i);
		for (size_t j = 0; j < json_array_size(tags); j++) {
			const char *name = json_string_value(json_array_get(tags, j));

			if (reference_matches(reference, name))
				return 0;
			if (name && strlist_add(&names, name) < 0)
				return error_no_memory(err);
		}
	}
	return json_array_size(images) > 1 ? report_ambiguous(layout, &names, err) : 0;
}

static int stage_saved_layer(const struct image_layout *layout, const char *path,
			     struct stored_image *image, struct vitro_error *err)
{
	struct stored_layer *layer = ARRAY_ADD(image->layers, image->layer_count);
	AUTO_CLOSE int fd = -1;

	if (!layer)
		return error_no_memory(err);
	TRY(image_layout_stage(layout, path ? path : "", &layer->blob, err));
	fd = staging_open_blob(layout->staging, &layer->blob.digest, err);
	TRY(fd);
	descriptor_set_type(&layer->blob, compression_media_type(compression_detect(fd)));
	return 0;
}

/* `docker save` output has no registry manifest, so one is generated. */
static int manifest_from_save(const struct image_layout *layout, const struct reference *reference,
			      struct buffer *top, struct vitro_error *err)
{
	AUTO_STORED_IMAGE struct stored_image image = { 0 };
	const json_t *chosen = NULL, *layers;
	json_auto_t *images = NULL;
	struct digest named;
	const char *config;

	TRY(read_json(layout, SAVE_MANIFEST, &images, err));
	TRY(choose_saved(layout, images, reference, &chosen, err));
	config = string_at(chosen, "Config");
	layers = json_object_get(chosen, "Layers");
	if (!config)
		return error_set(err, VITRO_E_BAD_INPUT, "%s lists no image", layout->label);
	if (json_array_size(layers) > IMAGE_MAX_LAYERS)
		return error_set(err, VITRO_E_TOO_LARGE, "the image has more than %d layers",
				 IMAGE_MAX_LAYERS);
	TRY(image_layout_stage(layout, config, &image.config, err));
	if (name_has_digest(config, &named))
		TRY(digest_expect(&image.config.digest, &named, "the image's configuration", err));
	descriptor_set_type(&image.config, MEDIA_CONFIG);
	for (size_t i = 0; i < json_array_size(layers); i++)
		TRY(stage_saved_layer(layout, json_string_value(json_array_get(layers, i)), &image,
				      err));
	return manifest_write(&image, top, err);
}

int image_layout_import(struct image_layout *layout, const struct reference *reference,
			struct vitro_error *err)
{
	struct image_source source = { read_document, fetch_blob, layout, "importing" };
	AUTO_BUFFER struct buffer top = { 0 };
	json_auto_t *index = NULL;

	if (image_layout_has(layout, LAYOUT_MARK))
		TRY(read_json(layout, LAYOUT_INDEX, &index, err));
	/* Docker writes both forms, and leaves the index empty for an image that has no name. */
	if (json_array_size(index_entries(index)) > 0)
		TRY(manifest_from_layout(layout, &source, index, reference, &top, err));
	else if (image_layout_has(layout, SAVE_MANIFEST))
		TRY(manifest_from_save(layout, reference, &top, err));
	else
		return error_set(err, VITRO_E_BAD_INPUT, "%s lists no image", layout->label);
	return assemble_image(layout->staging, &source, &top, reference->name, layout->tracker,
			      err);
}
