/* The public image functions. They use vitro's own image store, or that of Docker or Podman. */
#include "sandbox/images.h"

#include "engine/docker/images.h"
#include "engine/engine.h"

/* Leaves `client->path` NULL if the engine uses vitro's own store. */
static int open_image_store(const char *name, struct client *client, struct vitro_error *err)
{
	const struct engine *engine;

	TRY(engine_find(name, &engine, err));
	if (engine && !engine->is_isolated)
		return error_set(err, VITRO_E_ENGINE_UNAVAILABLE, "the %s engine has no images",
				 engine->name);
	if (engine && engine->is_cluster)
		return with_hint(
			error_set(err, VITRO_E_REFUSED,
				  "vitro keeps no images on %s: the nodes pull their own",
				  engine->name),
			err,
			"push the image to a registry that they reach, and name it with --image");
	return engine && engine->custodian ? client_open(client, engine->name, err) : 0;
}

static int require_argument(const char *text, const char *what, struct vitro_error *err)
{
	return text && *text ? 0 : error_set(err, VITRO_E_USAGE, "no %s is given", what);
}

int vitro_image_pull(const char *engine, const char *image, vitro_progress *progress, void *context,
		     struct vitro_error *err)
{
	AUTO_CLIENT struct client client = { 0 };

	TRY(require_argument(image, "image", err));
	TRY(open_image_store(engine, &client, err));
	return client.path ? client_pull(&client, image, progress, context, err)
			   : image_pull(image, progress, context, err);
}

int vitro_image_import(const char *engine, const char *source, const char *image,
		       vitro_progress *progress, void *context, struct vitro_error *err)
{
	AUTO_CLIENT struct client client = { 0 };

	TRY(require_argument(source, "source", err));
	TRY(require_argument(image, "name for the image", err));
	TRY(open_image_store(engine, &client, err));
	return client.path ? client_import(&client, source, image, progress, context, err)
			   : image_import(source, image, progress, context, NULL, err);
}

int vitro_image_export(const char *engine, const char *image, int fd, struct vitro_error *err)
{
	AUTO_CLIENT struct client client = { 0 };

	TRY(require_argument(image, "image", err));
	TRY(open_image_store(engine, &client, err));
	return client.path ? client_export(&client, image, fd, err) : image_export(image, fd, err);
}

int vitro_image_list(const char *engine, char **json, struct vitro_error *err)
{
	AUTO_CLIENT struct client client = { 0 };

	TRY(open_image_store(engine, &client, err));
	return client.path ? client_list_images(&client, json, err) : image_list(json, err);
}

int vitro_image_remove(const char *engine, const char *image, struct vitro_error *err)
{
	AUTO_CLIENT struct client client = { 0 };

	TRY(require_argument(image, "image", err));
	TRY(open_image_store(engine, &client, err));
	return client.path ? client_remove_image(&client, image, err) : image_remove(image, err);
}

int vitro_image_prune(const char *engine, char **json, struct vitro_error *err)
{
	AUTO_CLIENT struct client client = { 0 };

	TRY(open_image_store(engine, &client, err));
	return client.path ? client_prune_images(&client, json, err) : image_prune(json, err);
}

int images_check_engine(const char *engine, struct vitro_error *err)
{
	AUTO_CLIENT struct client client = { 0 };

	return open_image_store(engine, &client, err);
}

int images_describe(const char *engine, const struct strlist *names, struct image_info *info,
		    struct vitro_error *err)
{
	AUTO_CLIENT struct client client = { 0 };

	TRY(open_image_store(engine, &client, err));
	if (client.path)
		return client_describe_images(&client, names, info, err);
	for (size_t i = 0; i < names->count; i++)
		TRY(image_describe(names->items[i], &info[i], err));
	return 0;
}
