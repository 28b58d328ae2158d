/*
 * Manages the images of Docker or Podman. See vitro_image_pull() and related functions in vitro.h.
 */
#pragma once

#include "engine/docker/client.h"
#include "image/image.h"
#include "proto/messages.h"

int client_pull(const struct client *client, const char *image, vitro_progress *progress,
		void *context, struct vitro_error *err);
int client_import(const struct client *client, const char *source, const char *image,
		  vitro_progress *progress, void *context, struct vitro_error *err);
int client_export(const struct client *client, const char *image, int fd, struct vitro_error *err);
int client_list_images(const struct client *client, char **json, struct vitro_error *err);
int client_remove_image(const struct client *client, const char *image, struct vitro_error *err);
/* Removes only the helper images that this VITRO_HOME has made. */
int client_prune_images(const struct client *client, char **json, struct vitro_error *err);
/* Like images_describe(), with a single client call. */
int client_describe_images(const struct client *client, const struct strlist *names,
			   struct image_info *info, struct vitro_error *err);
/* Like image_commit(). */
int client_commit(const struct client *client, const char *image, int control_fd, int sandbox_dir,
		  const struct settings *settings, const struct image_overrides *overrides,
		  struct vitro_error *err);
