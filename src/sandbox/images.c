/* The public image functions. Each checks its arguments and calls the engine's image store. */
#include "sandbox/images.h"

#include "image/oci/reference.h"
#include "sandbox/files/commit.h"
#include "sandbox/store/handle.h"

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

static int start_for_export(const struct engine *engine, const char *image,
			    struct vitro_sandbox **sandbox, struct vitro_error *err)
{
	AUTO_SPEC struct vitro_spec *spec = vitro_spec_new();

	if (!spec)
		return error_no_memory(err);
	vitro_spec_set_tied(spec, true);
	TRY(vitro_spec_set_engine(spec, engine->name, err));
	TRY(vitro_spec_set_image(spec, image, err));
	TRY(vitro_spec_set_pull(spec, "never", err));
	TRY(vitro_spec_set_user(spec, "0", err));
	return vitro_sandbox_start(spec, NULL, sandbox, err);
}

/* The host's files are read by a sandbox, so the archive has none that a sandbox may not see. */
static int export_with_host_files(const struct engine *engine, const char *image, int fd,
				  struct vitro_error *err)
{
	AUTO_SANDBOX struct vitro_sandbox *sandbox = NULL;
	struct image_loader loader = { 0 };
	json_auto_t *defaults = NULL;

	TRY(start_for_export(engine, image, &sandbox, err));
	if (engine->prepare_commit)
		TRY(engine->prepare_commit(engine, sandbox->dir, &loader, err));
	defaults = loader.defaults;
	return files_export_image(image, sandbox->control_fd, sandbox->dir, &loader, fd, err);
}

static int describe_one(const char *engine, const char *name, struct image_info *info,
			struct vitro_error *err)
{
	const struct strlist names = { .items = (char **)WORDS(name), .count = 1 };
	const int status = images_describe(engine, &names, info, err);

	strlist_release(&info->command);
	return status;
}

int vitro_image_export(const char *engine, const char *image, int fd, struct vitro_error *err)
{
	struct image_info info = { 0 };
	const struct engine *store;
	struct reference reference;

	TRY(require_argument(image, "image", err));
	TRY(find_image_store(engine, &store, err));
	TRY(reference_parse(image, &reference, err));
	TRY(describe_one(engine, reference.name, &info, err));
	if (info.is_commit_on_host)
		return export_with_host_files(store, image, fd, err);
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
	struct image_info info = { 0 };
	const int status = describe_one(engine, name, &info, err);

	*id = info.id;
	return status;
}
