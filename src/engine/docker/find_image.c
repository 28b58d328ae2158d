/*
 * Settles which image a container is made of. Asking the engine costs a good part of a whole run,
 * so a launch goes ahead with what was noted last time, and asks while the container starts.
 */
#include <string.h>

#include "engine/docker/container_record.h"
#include "engine/docker/helper_images.h"
#include "engine/docker/images.h"
#include "engine/docker/inspect.h"
#include "engine/docker/launch.h"
#include "image/oci/reference.h"
#include "json/io.h"

static int name_image(const struct blueprint *blueprint, char **name, struct vitro_error *err)
{
	struct reference reference;

	if (blueprint->rootfs || is_host_image(blueprint))
		return helper_image_name(blueprint, name, err);
	TRY(reference_parse(blueprint->image, &reference, err));
	*name = strdup(reference.name);
	return *name ? 0 : error_no_memory(err);
}

static json_t *recall(const struct dialect *dialect, const char *reference)
{
	AUTO_NOTES struct notes notes = NOTES_INIT;
	AUTO_BUFFER struct buffer text = { 0 };

	if (!notes_exist(dialect->name) || notes_open(&notes, dialect->name, NULL) < 0 ||
	    !notes_recall(&notes, reference, &text))
		return NULL;
	return json_read(buffer_text(&text), text.size, JSON_ALLOW_NUL, NULL);
}

static int obtain(const struct client *client, const struct blueprint *blueprint,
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

static int portray(const struct client *client, const struct blueprint *blueprint,
		   const struct fetching *fetching, int dir, struct berth *berth,
		   struct vitro_error *err)
{
	const bool must_pull =
		fetching->policy == PULL_ALWAYS && !is_helper_image(berth->reference);
	json_auto_t *portrait = must_pull ? NULL : recall(client->dialect, berth->reference);
	int status = must_pull ? VITRO_E_NO_SUCH_IMAGE : 0;

	berth->is_from_notes = portrait != NULL;
	if (!portrait && !must_pull)
		status = client_inspect(client, "image", berth->reference, &portrait, err);
	if (status == VITRO_E_NO_SUCH_IMAGE) {
		TRY(obtain(client, blueprint, fetching, berth->reference, dir, err));
		status = client_inspect(client, "image", berth->reference, &portrait, err);
	}
	TRY(status);
	TRY(portrait_check_platform(portrait, berth->reference, err));
	berth->portrait = json_write(portrait, JSON_COMPACT);
	return berth->portrait ? 0 : error_no_memory(err);
}

/* A path would name a file of the daemon's machine. The supervisor checks `host` again, inside. */
static int check_reach(const struct client *client, const struct blueprint *blueprint,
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

static int settle(const struct client *client, const struct blueprint *blueprint,
		  const struct fetching *fetching, int dir, struct berth *berth,
		  struct vitro_error *err)
{
	AUTO_NOTES struct notes notes = NOTES_INIT;

	TRY(check_reach(client, blueprint, err));
	TRY(name_image(blueprint, &berth->reference, err));
	TRY(portray(client, blueprint, fetching, dir, berth, err));
	if (!berth->is_from_notes) {
		TRY(notes_open(&notes, client->dialect->name, err));
		notes_keep(&notes, berth->reference, berth->portrait);
	}
	return berth_save(berth, client->dialect, dir, false, err);
}

int container_find_image(const struct blueprint *blueprint, const struct fetching *fetching,
			 int dir, struct image *image, struct vitro_error *err)
{
	AUTO_CLIENT struct client client = { .is_hurried = fetching->is_hurried };
	AUTO_BERTH struct berth berth = { 0 };
	json_auto_t *portrait = NULL;
	int is_settled;

	TRY(client_open(&client, blueprint->engine, err));
	TRY(is_settled = berth_load(&berth, client.dialect, dir, err));
	if (!is_settled)
		TRY(settle(&client, blueprint, fetching, dir, &berth, err));
	portrait = json_loads(berth.portrait, 0, NULL);
	return portrait_defaults(portrait, image, err);
}

/* One that the engine will not confirm counts as wrong. */
bool drop_wrong_note(const struct client *client, const struct berth *berth)
{
	AUTO_NOTES struct notes notes = NOTES_INIT;
	json_auto_t *noted = json_loads(berth->portrait, 0, NULL);
	json_auto_t *now = NULL;

	if (client_inspect(client, "image", berth->reference, &now, NULL) == 0 &&
	    strcmp(portrait_id(noted).hex, portrait_id(now).hex) == 0)
		return false;
	if (notes_open(&notes, client->dialect->name, NULL) == 0)
		notes_drop(&notes, berth->reference);
	return true;
}

/* A helper image's name says what it holds, so it cannot have come to mean another. */
int container_confirm_image(const struct engine *engine, int dir, struct vitro_error *err)
{
	AUTO_CLIENT struct client client = { .is_hurried = true };
	AUTO_BERTH struct berth berth = { 0 };

	TRY(client_open(&client, engine->name, err));
	TRY(berth_load(&berth, client.dialect, dir, err));
	if (!berth.is_from_notes || is_helper_image(berth.reference))
		return 0;
	if (drop_wrong_note(&client, &berth))
		return error_set(err, VITRO_E_STALE_IDENTITY, "the image %s keeps changing",
				 berth.reference);
	return 0;
}

bool container_has_same_image(const struct engine *engine, const char *image, int dir)
{
	AUTO_CLIENT struct client client = { .is_hurried = true };
	AUTO_BERTH struct berth berth = { 0 };

	if (strcmp(image, HOST_IMAGE) == 0)
		return true;
	return client_open(&client, engine->name, NULL) == 0 &&
	       berth_load(&berth, client.dialect, dir, NULL) > 0 &&
	       !drop_wrong_note(&client, &berth);
}
