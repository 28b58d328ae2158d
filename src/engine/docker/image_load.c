/*
 * Imports and commits images for Docker and Podman. vitro reads the source itself, so that every
 * engine accepts and rejects the same input, and then has the engine load an archive with a single
 * name in it.
 */
#include <string.h>

#include "engine/docker/container_record.h"
#include "engine/docker/helper_images.h"
#include "engine/docker/images.h"
#include "image/image.h"
#include "json/members.h"

static int load(const void *context, int archive, struct progress_tracker *tracker,
		struct vitro_error *err)
{
	const struct engine *engine = context;
	AUTO_CLIENT struct client client = { 0 };
	AUTO_CALL struct client_call call = { WORDS("load", "--quiet"), .input_file = &archive,
					      .tracker = tracker, .is_long = true };
	const char *fault;

	TRY(client_open(&client, engine->name, err));
	TRY(client_call(&client, &call, err));
	/* With its containerd store, Docker only prints this, and succeeds. */
	fault = strstr(buffer_text(&call.output), "Error unpacking image");
	return fault ? error_set(err, VITRO_E_IO, "`docker load` failed: %.600s", fault) : 0;
}

static bool has_layer(const void *context, const char *name, const struct digest *diff_id)
{
	const struct engine *engine = context;
	AUTO_CLIENT struct client client = { 0 };
	json_auto_t *inspect = NULL;
	const json_t *layers;
	struct digest top;

	if (client_open(&client, engine->name, NULL) < 0 ||
	    client_inspect(&client, "image", name, &inspect, NULL) < 0)
		return false;
	layers = member(inspect, "RootFS.Layers");
	return digest_parse(json_string_value(json_array_get(layers, json_array_size(layers) - 1)),
			    &top, NULL) == 0 &&
	       digest_equal(&top, diff_id);
}

int container_import_image(const struct engine *engine, const char *source, const char *image,
			   vitro_progress *progress, void *context, struct vitro_error *err)
{
	const struct image_loader loader = { .load = load, .context = engine };

	return image_import(source, image, progress, context, &loader, err);
}

/*
 * The engine's own commit would leave out the volumes, and would copy the supervisor's entrypoint,
 * user and label into the image.
 */
int container_prepare_commit(const struct engine *engine, int dir, struct image_loader *loader,
			     struct vitro_error *err)
{
	AUTO_CONTAINER_RECORD struct container_record record = { 0 };
	json_auto_t *inspect = NULL;

	TRY(container_check_image_store(engine, err));
	TRY(container_record_load(&record, dialect_of(engine->name), dir, err));
	*loader = (struct image_loader){ .load = load, .has_layer = has_layer, .context = engine };
	if (record.reference && !is_helper_image(record.reference)) {
		inspect = json_loads(record.inspect, 0, NULL);
		loader->defaults = json_incref(json_object_get(inspect, "Config"));
	}
	return 0;
}
