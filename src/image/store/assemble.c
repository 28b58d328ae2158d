#include "image/store/assemble.h"

#include <stdio.h>

#include "image/oci/config.h"
#include "image/oci/document.h"
#include "image/oci/manifest.h"
#include "image/parallel.h"
#include "image/store/layer_check.h"
#include "image/store/unpack.h"
#include "proto/image_limits.h"

struct task {
	const struct stored_layer *layer;
	bool fetches;
	bool unpacks;
};

struct assembly {
	struct staged_image *staging;
	const struct image_source *source;
	struct progress_tracker *tracker;
	struct task tasks[IMAGE_MAX_LAYERS];
	size_t task_count;
};

static int expect_size(uint64_t size, const struct descriptor *expected, const char *what,
		       struct vitro_error *err)
{
	if (size == expected->size)
		return 0;
	return error_set(err, VITRO_E_BAD_INPUT, "%s has %ju bytes and should have %ju", what,
			 (uintmax_t)size, (uintmax_t)expected->size);
}

int source_read(const struct image_source *source, const struct descriptor *document,
		bool is_manifest, struct buffer *out, struct vitro_error *err)
{
	const char *what = is_manifest ? "the image's manifest" : "the image's configuration";
	struct digest found;

	if (document->size > IMAGE_MAX_DOCUMENT)
		return error_set(err, VITRO_E_TOO_LARGE, "%s is larger than %u MiB", what,
				 IMAGE_MAX_DOCUMENT >> 20);
	TRY(source->read(source->context, document, is_manifest, out, err));
	TRY(digest_of(out->data, out->size, &found, err));
	TRY(digest_expect(&found, &document->digest, what, err));
	return expect_size(out->size, document, what, err);
}

/* Goes down through any indexes in `bytes`, and leaves this machine's manifest there. */
static int find_manifest(const struct image_source *source, struct buffer *bytes,
			 struct stored_image *image, struct vitro_error *err)
{
	for (int depth = 0; depth <= IMAGE_MAX_INDEX_DEPTH; depth++) {
		json_auto_t *document = NULL;
		struct descriptor chosen;

		TRY(document_parse(bytes, "the image's manifest", &document, err));
		if (!index_entries(document)) {
			image->manifest.size = bytes->size;
			TRY(digest_of(bytes->data, bytes->size, &image->manifest.digest, err));
			return manifest_parse(document, image, err);
		}
		TRY(index_choose(index_entries(document), &chosen, err));
		buffer_resize(bytes, 0);
		TRY(source_read(source, &chosen, true, bytes, err));
	}
	return error_set(err, VITRO_E_TOO_LARGE, "the image's indexes are nested more than %d deep",
			 IMAGE_MAX_INDEX_DEPTH);
}

/* The blob is needed even if its unpacked tree exists, because it may be compressed differently. */
static int plan_layer(struct assembly *assembly, const struct stored_layer *layer,
		      struct vitro_error *err)
{
	const struct staged_image *staging = assembly->staging;
	const bool is_staged = staging_has_blob(staging, &layer->blob);
	int has_tree = 0, has_blob;

	for (size_t i = 0; i < assembly->task_count; i++) {
		const struct stored_layer *earlier = assembly->tasks[i].layer;

		if (digest_equal(&earlier->diff_id, &layer->diff_id)) {
			if (digest_equal(&earlier->blob.digest, &layer->blob.digest))
				return 0;
			has_tree = 1;
		}
	}
	if (!has_tree && !staging->loader)
		TRY(has_tree = layer_is_intact(&staging->store, &layer->diff_id, err));
	TRY(has_blob = blob_is_intact(&staging->store, &layer->blob, !has_tree && !is_staged, err));
	if (!has_tree || !has_blob)
		assembly->tasks[assembly->task_count++] = (struct task){
			.layer = layer, .fetches = !has_blob && !is_staged, .unpacks = !has_tree
		};
	return 0;
}

static int add_layer(void *context, size_t index, struct vitro_error *err)
{
	const struct assembly *assembly = context;
	const struct task *task = &assembly->tasks[index];
	const struct descriptor *blob = &task->layer->blob;
	char label[40];
	struct layer_job job = {
		.blob = blob,
		.label = label,
		.expected = &task->layer->diff_id,
		.only_checks = !task->unpacks,
	};
	struct descriptor found;
	struct digest diff_id;

	snprintf(label, sizeof(label), "the layer %.12s", blob->digest.hex);
	if (task->fetches) {
		TRY(assembly->source->fetch(assembly->source->context, blob, &found, err));
		TRY(digest_expect(&found.digest, &blob->digest, label, err));
		TRY(expect_size(found.size, blob, label, err));
	} else {
		TRY(progress_tracker_add(assembly->tracker, blob->size, err));
	}
	return layer_unpack(assembly->staging, &job, assembly->tracker, &diff_id, err);
}

/* The largest layer decides when the job ends, so it starts first. */
static int by_descending_size(const void *one, const void *other)
{
	uint64_t left = ((const struct task *)one)->layer->blob.size;
	uint64_t right = ((const struct task *)other)->layer->blob.size;

	return (left < right) - (left > right);
}

static int add_layers(struct assembly *assembly, const struct stored_image *image,
		      struct vitro_error *err)
{
	uint64_t total = 0;

	for (size_t i = 0; i < image->layer_count; i++)
		TRY(plan_layer(assembly, &image->layers[i], err));
	qsort(assembly->tasks, assembly->task_count, sizeof(struct task), by_descending_size);
	for (size_t i = 0; i < assembly->task_count; i++)
		total += assembly->tasks[i].layer->blob.size;
	progress_tracker_begin(assembly->tracker, assembly->source->verb, image->name, total, 2);
	return parallel_run(add_layer, assembly, assembly->task_count, assembly->tracker, err);
}

static int stage_document(struct staged_image *staging, const struct buffer *bytes,
			  struct descriptor *blob, struct vitro_error *err)
{
	int is_stored;

	TRY(is_stored = blob_is_intact(&staging->store, blob, true, err));
	return is_stored || staging_has_blob(staging, blob)
		       ? 0
		       : staging_add_document(staging, bytes, blob, err);
}

int assemble_image(struct staged_image *staging, const struct image_source *source,
		   const struct buffer *top, const char *name, struct progress_tracker *tracker,
		   struct vitro_error *err)
{
	struct assembly assembly = { .staging = staging, .source = source, .tracker = tracker };
	AUTO_STORED_IMAGE struct stored_image image = { .name = strdup(name) };
	AUTO_BUFFER struct buffer manifest = { 0 }, config = { 0 };

	if (!image.name || buffer_append(&manifest, top->data, top->size) < 0)
		return error_no_memory(err);
	TRY(digest_of(top->data, top->size, &image.origin, err));
	TRY(find_manifest(source, &manifest, &image, err));
	TRY(source_read(source, &image.config, false, &config, err));
	TRY(config_parse(&config, &image, err));
	TRY(staging_pin(staging, &image, err));
	TRY(stage_document(staging, &manifest, &image.manifest, err));
	TRY(stage_document(staging, &config, &image.config, err));
	TRY(add_layers(&assembly, &image, err));
	return staging_publish(staging, &image, tracker, err);
}

static int refuse_fetch(void *context, const struct descriptor *blob, struct descriptor *found,
			struct vitro_error *err)
{
	const struct stored_image *image = context;

	(void)found;
	return with_hint(error_set(err, VITRO_E_BAD_INPUT,
				   "the image %s is damaged: the store has lost its layer %.12s",
				   image->name, blob->digest.hex),
			 err, "pull or import it again");
}

int repair_image(const struct stored_image *image, struct progress_tracker *tracker,
		 struct vitro_error *err)
{
	const struct image_source source = { NULL, refuse_fetch, (void *)image, "checking" };
	AUTO_STAGING struct staged_image staging = STAGING_INIT;
	struct assembly assembly = { .staging = &staging, .source = &source, .tracker = tracker };

	progress_tracker_begin(tracker, source.verb, image->name, 0, 1);
	TRY(staging_open(&staging, err));
	TRY(staging_lock_name(&staging, image->name, tracker, err));
	TRY(staging_pin(&staging, image, err));
	TRY(add_layers(&assembly, image, err));
	return staging_move_in(&staging, image, err);
}
