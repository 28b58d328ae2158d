/*
 * Resolves the image of a container. Asking the engine takes a large part of a whole run, so a
 * launch uses the cached answer and verifies it while the container starts.
 */
#include <string.h>

#include "engine/docker/container_record.h"
#include "engine/docker/helper_images.h"
#include "engine/docker/images.h"
#include "engine/docker/inspect.h"
#include "engine/docker/launch.h"
#include "image/oci/reference.h"
#include "json/io.h"

static int resolve_name(const struct blueprint *blueprint, char **name, struct vitro_error *err)
{
	struct reference reference;

	if (blueprint->rootfs || is_host_image(blueprint))
		return helper_image_name(blueprint, name, err);
	TRY(reference_parse(blueprint->image, &reference, err));
	*name = strdup(reference.name);
	return *name ? 0 : error_no_memory(err);
}

static json_t *load_cached(const struct dialect *dialect, const char *reference)
{
	AUTO_NOTES struct notes notes = NOTES_INIT;
	AUTO_BUFFER struct buffer text = { 0 };

	if (!notes_exist(dialect->name) || notes_open(&notes, dialect->name, NULL) < 0 ||
	    !notes_recall(&notes, reference, &text))
		return NULL;
	return json_read(buffer_text(&text), text.size, JSON_ALLOW_NUL, NULL);
}

static int fetch_image(const struct client *client, const struct blueprint *blueprint,
		  const struct fetching *fetching, const char *reference, int dir,
		  struct vitro_error *err)
{
	AUTO_NOTES struct notes notes = NOTES_INIT;

	if (blueprint->rootfs || is_host_image(blueprint)) {
		TRY(notes_open(&notes, client->dialect->name, err));
		return helper_image_import(client, &notes, blueprint, reference, dir, err);
	}
	if (fetching->policy == PULL_NEVER)
		return with_hint(error_set(err, VITRO_E_NO_SUCH_IMAGE, "%s has no image %s",
					   client->dialect->name, reference),
				 err, "get it with: vitro image pull --engine %s %s",
				 client->dialect->name, reference);
	return client_pull(client, reference, fetching->progress, fetching->context, err);
}

static int inspect_image(const struct client *client, const struct blueprint *blueprint,
		   const struct fetching *fetching, int dir, struct container_record *record,
		   struct vitro_error *err)
{
	const bool must_pull =
		fetching->policy == PULL_ALWAYS && !is_helper_image(record->reference);
	json_auto_t *portrait = must_pull ? NULL : load_cached(client->dialect, record->reference);
	int status = must_pull ? VITRO_E_NO_SUCH_IMAGE : 0;

	record->is_from_notes = portrait != NULL;
	if (!portrait && !must_pull)
		status = client_inspect(client, "image", record->reference, &portrait, err);
	if (status == VITRO_E_NO_SUCH_IMAGE) {
		TRY(fetch_image(client, blueprint, fetching, record->reference, dir, err));
		status = client_inspect(client, "image", record->reference, &portrait, err);
	}
	TRY(status);
	TRY(portrait_check_platform(portrait, record->reference, err));
	record->portrait = json_write(portrait, JSON_COMPACT);
	return record->portrait ? 0 : error_no_memory(err);
}

/*
 * With a remote daemon, a path would name a file on the daemon's machine. For `host`, the
 * supervisor checks this again inside.
 */
static int check_daemon_is_local(const struct client *client, const struct blueprint *blueprint,
		       struct vitro_error *err)
{
	int is_remote;

	if (blueprint->share_count == 0 && !is_host_image(blueprint))
		return 0;
	TRY(is_remote = client_is_remote(client, err));
	if (!is_remote)
		return 0;
	return with_hint(error_set(err, VITRO_E_REFUSED,
				   "%s needs this machine's files, and the %s daemon is remote",
				   blueprint->share_count ? "a mount" : "the image host",
				   client->dialect->name),
			 err, "%s",
			 blueprint->share_count ? "use --copy and --copy-out"
						: "name an image with --image");
}

static int resolve_image(const struct client *client, const struct blueprint *blueprint,
		  const struct fetching *fetching, int dir, struct container_record *record,
		  struct vitro_error *err)
{
	AUTO_NOTES struct notes notes = NOTES_INIT;

	TRY(check_daemon_is_local(client, blueprint, err));
	TRY(resolve_name(blueprint, &record->reference, err));
	TRY(inspect_image(client, blueprint, fetching, dir, record, err));
	if (!record->is_from_notes) {
		TRY(notes_open(&notes, client->dialect->name, err));
		notes_keep(&notes, record->reference, record->portrait);
	}
	return container_record_save(record, client->dialect, dir, false, err);
}

int container_find_image(const struct blueprint *blueprint, const struct fetching *fetching,
			 int dir, struct image *image, struct vitro_error *err)
{
	AUTO_CLIENT struct client client = { .is_hurried = fetching->is_hurried };
	AUTO_CONTAINER_RECORD struct container_record record = { 0 };
	json_auto_t *portrait = NULL;
	int is_resolved;

	TRY(client_open(&client, blueprint->engine, err));
	TRY(is_resolved = container_record_load(&record, client.dialect, dir, err));
	if (!is_resolved)
		TRY(resolve_image(&client, blueprint, fetching, dir, &record, err));
	portrait = json_loads(record.portrait, 0, NULL);
	return portrait_defaults(portrait, image, err);
}

/* An entry that the engine does not confirm counts as stale. */
bool drop_wrong_note(const struct client *client, const struct container_record *record)
{
	AUTO_NOTES struct notes notes = NOTES_INIT;
	json_auto_t *cached = json_loads(record->portrait, 0, NULL);
	json_auto_t *now = NULL;

	if (client_inspect(client, "image", record->reference, &now, NULL) == 0 &&
	    strcmp(portrait_id(cached).hex, portrait_id(now).hex) == 0)
		return false;
	if (notes_open(&notes, client->dialect->name, NULL) == 0)
		notes_drop(&notes, record->reference);
	return true;
}

/* A helper image is named after its content, so its cache entry cannot be stale. */
int container_confirm_image(const struct engine *engine, int dir, struct vitro_error *err)
{
	AUTO_CLIENT struct client client = { .is_hurried = true };
	AUTO_CONTAINER_RECORD struct container_record record = { 0 };

	TRY(client_open(&client, engine->name, err));
	TRY(container_record_load(&record, client.dialect, dir, err));
	if (!record.is_from_notes || is_helper_image(record.reference))
		return 0;
	if (drop_wrong_note(&client, &record))
		return error_set(err, VITRO_E_STALE_IDENTITY, "the image %s changed while the sandbox was starting",
				 record.reference);
	return 0;
}

bool container_has_same_image(const struct engine *engine, const char *image, int dir)
{
	AUTO_CLIENT struct client client = { .is_hurried = true };
	AUTO_CONTAINER_RECORD struct container_record record = { 0 };

	if (strcmp(image, HOST_IMAGE) == 0)
		return true;
	return client_open(&client, engine->name, NULL) == 0 &&
	       container_record_load(&record, client.dialect, dir, NULL) > 0 &&
	       !drop_wrong_note(&client, &record);
}
