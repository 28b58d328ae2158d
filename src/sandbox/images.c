/* The public functions on images. Each finds the engine's operations, and calls one. */
#include <string.h>

#include "image/image.h"

static const struct image_ops native_image_ops = {
	.pull = image_pull,
	.import = image_import,
	.export = image_export,
	.list = image_list,
	.remove = image_remove,
	.prune = image_prune,
};

/* The images of every engine but the native one. */
static int engine_image_ops(const char *engine, const struct image_ops **ops,
			    struct vitro_error *err)
{
	(void)ops;
	if (strcmp(engine, "docker") == 0 || strcmp(engine, "podman") == 0 ||
	    strcmp(engine, "kubernetes") == 0 || strcmp(engine, "local") == 0)
		return error_set(err, VITRO_E_ENGINE_UNAVAILABLE,
				 "vitro does not manage images for the %s engine", engine);
	return error_set(err, VITRO_E_USAGE, "there is no engine '%s'", engine);
}

static int find_ops(const char *engine, const struct image_ops **ops, struct vitro_error *err)
{
	*ops = &native_image_ops;
	if (!engine)
		engine = secure_getenv("VITRO_ENGINE");
	if (!engine || !*engine || strcmp(engine, "auto") == 0 || strcmp(engine, "native") == 0)
		return 0;
	return engine_image_ops(engine, ops, err);
}

static int check_given(const char *text, const char *what, struct vitro_error *err)
{
	return text && *text ? 0 : error_set(err, VITRO_E_USAGE, "no %s is given", what);
}

int vitro_image_pull(const char *engine, const char *image, vitro_progress *progress, void *context,
		     struct vitro_error *err)
{
	const struct image_ops *ops;

	TRY(check_given(image, "image", err));
	TRY(find_ops(engine, &ops, err));
	return ops->pull(image, progress, context, err);
}

int vitro_image_import(const char *engine, const char *source, const char *image,
		       vitro_progress *progress, void *context, struct vitro_error *err)
{
	const struct image_ops *ops;

	TRY(check_given(source, "source", err));
	TRY(check_given(image, "name for the image", err));
	TRY(find_ops(engine, &ops, err));
	return ops->import(source, image, progress, context, err);
}

int vitro_image_export(const char *engine, const char *image, int fd, struct vitro_error *err)
{
	const struct image_ops *ops;

	TRY(check_given(image, "image", err));
	TRY(find_ops(engine, &ops, err));
	return ops->export(image, fd, err);
}

int vitro_image_list(const char *engine, char **json, struct vitro_error *err)
{
	const struct image_ops *ops;

	TRY(find_ops(engine, &ops, err));
	return ops->list(json, err);
}

int vitro_image_remove(const char *engine, const char *image, struct vitro_error *err)
{
	const struct image_ops *ops;

	TRY(check_given(image, "image", err));
	TRY(find_ops(engine, &ops, err));
	return ops->remove(image, err);
}

int vitro_image_prune(const char *engine, char **json, struct vitro_error *err)
{
	const struct image_ops *ops;

	TRY(find_ops(engine, &ops, err));
	return ops->prune(json, err);
}
