/* The image operations of the native engine, on vitro's own store. engine.h describes them. */
#pragma once

#include "engine/engine.h"

int native_pull_image(const struct engine *engine, const char *image, vitro_progress *progress,
		      void *context, struct vitro_error *err);
int native_import_image(const struct engine *engine, const char *source, const char *image,
			vitro_progress *progress, void *context, struct vitro_error *err);
int native_export_image(const struct engine *engine, const char *image, int fd,
			struct vitro_error *err);
int native_list_images(const struct engine *engine, char **json, struct vitro_error *err);
int native_remove_image(const struct engine *engine, const char *image, struct vitro_error *err);
int native_prune_images(const struct engine *engine, char **json, struct vitro_error *err);
int native_describe_images(const struct engine *engine, const struct strlist *names,
			   struct image_info *info, struct vitro_error *err);
