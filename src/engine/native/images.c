#include "engine/native/images.h"

#include "engine/host_layers.h"

int native_pull_image(const struct engine *engine, const char *image, vitro_progress *progress,
		      void *context, struct vitro_error *err)
{
	(void)engine;
	return image_pull(image, progress, context, err);
}

int native_import_image(const struct engine *engine, const char *source, const char *image,
			vitro_progress *progress, void *context, struct vitro_error *err)
{
	(void)engine;
	return image_import(source, image, progress, context, NULL, err);
}

int native_export_image(const struct engine *engine, const char *image, int fd,
			struct vitro_error *err)
{
	(void)engine;
	return image_export(image, fd, err);
}

int native_list_images(const struct engine *engine, char **json, struct vitro_error *err)
{
	(void)engine;
	return image_list(json, err);
}

int native_remove_image(const struct engine *engine, const char *image, struct vitro_error *err)
{
	(void)engine;
	return image_remove(image, err);
}

int native_prune_images(const struct engine *engine, char **json, struct vitro_error *err)
{
	(void)engine;
	TRY(host_tree_prune(false, err));
	return image_prune(json, err);
}

int native_describe_images(const struct engine *engine, const struct strlist *names,
			   struct image_info *info, struct vitro_error *err)
{
	(void)engine;
	for (size_t i = 0; i < names->count; i++)
		TRY(image_describe(names->items[i], &info[i], err));
	return 0;
}
