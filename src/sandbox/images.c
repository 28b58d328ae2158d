/* The public image functions. Each checks its arguments and calls the engine's image store. */
#include "sandbox/images.h"

#include "engine/engine.h"

/* "auto" means the store of the preferred engine. */
static int find_image_store(const char *name, const struct engine **engine, struct vitro_error *err)
{
	TRY(engine_find(name, engine, err));
	if (!*engine)
		*engine = engine_at(0);
	return (*engine)->check_image_store ? (*engine)->check_image_store(*engine, err) : 0;
}

static int require_argument(const char *text, const char *what, struct vitro_error *err)
{
	return text && *text ? 0 : error_set(err, VITRO_E_USAGE, "no %s is given", what);
}

int vitro_image_pull(const char *engine, const char *image, vitro_progress *progress, void *context,
		     struct vitro_error *err)
{
	const struct engine *store;

	TRY(require_argument(image, "image", err));
	TRY(find_image_store(engine, &store, err));
	return store->pull_image(store, image, progress, context, err);
}

int vitro_image_import(const char *engine, const char *source, const char *image,
		       vitro_progress *progress, void *context, struct vitro_error *err)
{
	const struct engine *store;

	TRY(require_argument(source, "source", err));
	TRY(require_argument(image, "name for the image", err));
	TRY(find_image_store(engine, &store, err));
	return store->import_image(store, source, image, progress, context, err);
}

int vitro_image_export(const char *engine, const char *image, int fd, struct vitro_error *err)
{
	const struct engine *store;

	TRY(require_argument(image, "image", err));
	TRY(find_image_store(engine, &store, err));
	return store->export_image(store, image, fd, err);
}

int vitro_image_list(const char *engine, char **json, struct vitro_error *err)
{
	const struct engine *store;

	TRY(find_image_store(engine, &store, err));
	return store->list_images(store, json, err);
}

int vitro_image_remove(const char *engine, const char *image, struct vitro_error *err)
{
	const struct engine *store;

	TRY(require_argument(image, "image", err));
	TRY(find_image_store(engine, &store, err));
	return store->remove_image(store, image, err);
}

int vitro_image_prune(const char *engine, char **json, struct vitro_error *err)
{
	const struct engine *store;

	TRY(find_image_store(engine, &store, err));
	return store->prune_images(store, json, err);
}

int images_check_engine(const char *engine, struct vitro_error *err)
{
	const struct engine *store;

	return find_image_store(engine, &store, err);
}

int images_describe(const char *engine, const struct strlist *names, struct image_info *info,
		    struct vitro_error *err)
{
	const struct engine *store;

	TRY(find_image_store(engine, &store, err));
	return store->describe_images(store, names, info, err);
}

int images_find_id(const char *engine, const char *name, struct digest *id, struct vitro_error *err)
{
	const struct strlist names = { .items = (char **)WORDS(name), .count = 1 };
	struct image_info info = { 0 };
	const int status = images_describe(engine, &names, &info, err);

	strlist_release(&info.command);
	*id = info.id;
	return status;
}
