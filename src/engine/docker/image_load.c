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
#include "json/io.h"

static int load(const void *client, int archive, struct progress_tracker *tracker,
		struct vitro_error *err)
{
	AUTO_CALL struct call call = { WORDS("load", "--quiet"), .input_file = &archive,
				       .tracker = tracker, .is_long = true };
	const char *fault;

	TRY(client_call(client, &call, err));
	/* With its containerd store, Docker only prints this, and succeeds. */
	fault = strstr(buffer_text(&call.output), "Error unpacking image");
	return fault ? error_set(err, VITRO_E_IO, "`docker load` failed: %.600s", fault) : 0;
}

int client_import(const struct client *client, const char *source, const char *image,
		  vitro_progress *progress, void *context, struct vitro_error *err)
{
	const struct image_loader loader = { .load = load, .context = client };

	return image_import(source, image, progress, context, &loader, err);
}

/*
 * The engine's own commit would leave out the volumes, and would copy the supervisor's entrypoint,
 * user and label into the image.
 */
int client_commit(const struct client *client, const char *image, int control_fd, int sandbox_dir,
		  const struct settings *settings, const struct image_overrides *overrides,
		  struct vitro_error *err)
{
	struct image_loader loader = { .load = load, .context = client };
	AUTO_CONTAINER_RECORD struct container_record record = { 0 };
	json_auto_t *inspect = NULL;
	AUTO_FREE char *defaults = NULL;

	TRY(container_record_load(&record, client->dialect, sandbox_dir, err));
	if (record.reference && !is_helper_image(record.reference)) {
		inspect = json_loads(record.inspect, 0, NULL);
		loader.defaults = defaults = json_write(json_object_get(inspect, "Config"), 0);
	}
	return image_commit(image, control_fd, sandbox_dir, settings, overrides, &loader, err);
}
