/* Manages the images of Docker or Podman. engine.h describes each container_ function. */
#pragma once

#include "engine/docker/client.h"
#include "engine/engine.h"

int client_pull(const struct client *client, const char *image, vitro_progress *progress,
		void *context, struct vitro_error *err);

int container_check_image_store(const struct engine *engine, struct vitro_error *err);
int container_pull_image(const struct engine *engine, const char *image, vitro_progress *progress,
			 void *context, struct vitro_error *err);
int container_import_image(const struct engine *engine, const char *source, const char *image,
			   vitro_progress *progress, void *context, struct vitro_error *err);
int container_export_image(const struct engine *engine, const char *image, int fd,
			   struct vitro_error *err);
int container_list_images(const struct engine *engine, char **json, struct vitro_error *err);
int container_remove_image(const struct engine *engine, const char *image, struct vitro_error *err);
/* Removes only the helper images that this VITRO_HOME has made. */
int container_prune_images(const struct engine *engine, char **json, struct vitro_error *err);
int container_describe_images(const struct engine *engine, const struct strlist *names,
			      struct image_info *info, struct vitro_error *err);
int container_prepare_commit(const struct engine *engine, int dir, struct image_loader *loader,
			     struct vitro_error *err);
int container_disk_usage(const struct engine *engine, json_t **usage, struct vitro_error *err);
