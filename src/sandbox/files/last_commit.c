#include "sandbox/files/last_commit.h"

#include <stdio.h>

#include "base/fnv.h"
#include "sandbox/launch/instance.h"

#define INDEX_FILE LAST_COMMIT_FILE INDEX_SUFFIX

void last_commit_release(struct last_commit *last)
{
	stored_image_release(&last->image);
	file_index_release(&last->index);
}

/* The two files are replaced one after the other, perhaps by several commits at once. */
static uint64_t mark_of(const struct stored_image *image)
{
	return digest_add(DIGEST_START, image->config.digest.hex, DIGEST_DIGITS);
}

static bool has_layers(const struct staged_image *staging, const struct stored_image *image)
{
	const struct image_loader *loader = staging->loader;
	const int store = staging->store.dir;

	if (loader)
		return loader->has_layer(loader->context, image->name,
					 &image->layers[image->layer_count - 1].diff_id);
	if (staging_pin(staging, image, NULL) < 0)
		return false;
	for (size_t i = 0; i < image->layer_count; i++)
		if (faccessat(store, blob_path(&image->layers[i].blob.digest).text, F_OK, 0) < 0 ||
		    faccessat(store, layer_path(&image->layers[i].diff_id, "").text, F_OK, 0) < 0)
			return false;
	return true;
}

bool last_commit_load(const struct staged_image *staging, int sandbox_dir, struct last_commit *last)
{
	return stored_image_read(sandbox_dir, LAST_COMMIT_FILE, &last->image) == 0 &&
	       file_index_load(sandbox_dir, INDEX_FILE, &last->index) &&
	       last->index.mark == mark_of(&last->image) && last->image.layer_count > 0 &&
	       has_layers(staging, &last->image);
}

/*
 * A rollback ends the run and then removes the index. So if the run outlasts the writing of the
 * index, no rollback can have missed it.
 */
void last_commit_store(const struct staged_image *staging, int sandbox_dir, int control_fd,
		       struct file_index *index)
{
	AUTO_STORED_IMAGE struct stored_image image = { 0 };

	if (index->count == 0 ||
	    stored_image_read(staging->scratch.dir, LAST_COMMIT_FILE, &image) < 0)
		return;
	index->mark = mark_of(&image);
	if (file_index_store(sandbox_dir, INDEX_FILE, index, NULL) == 0 &&
	    control_is_open(control_fd))
		renameat(staging->scratch.dir, LAST_COMMIT_FILE, sandbox_dir, LAST_COMMIT_FILE);
}
