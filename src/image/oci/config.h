/*
 * Reads and edits an image's configuration: its platform, its command, and the digests of its
 * unpacked layers.
 */
#pragma once

#include <jansson.h>

#include "base/buffer.h"
#include "image/store/stored_image.h"

/*
 * Fills in an image whose layer blobs are already known. Rejects an image that this machine cannot
 * run.
 */
int config_parse(const struct buffer *bytes, struct stored_image *image, struct vitro_error *err);
/*
 * These two steps of config_parse() also apply to an engine's inspect output. A NULL or empty value
 * matches any platform.
 */
int config_check_platform(const char *os, const char *architecture, const char *what,
			  struct vitro_error *err);
/* `run` is the member "config". The image's layers are left alone. */
int config_take_defaults(const json_t *run, struct image *image, struct vitro_error *err);

/* Returns the configuration of an image with no layers, or NULL if memory ran out. */
json_t *config_new(void);
void config_drop_layers(json_t *config);
/* Adds a top layer, and sets the creation time to now. `origin` goes into the history. */
int config_add_layer(json_t *config, const struct digest *diff_id, const char *origin,
		     struct vitro_error *err);
/* Replaces Env, and WorkingDir unless `workdir` is NULL. */
int config_set_environment(json_t *config, const struct strlist *env, const char *workdir,
			   struct vitro_error *err);

int config_apply_overrides(json_t *config, const struct image_overrides *overrides,
			   struct vitro_error *err);
/* These two set and remove the labels of host_mark.h. */
int config_mark_commit_on_host(json_t *config, bool is_copy, struct vitro_error *err);
void config_drop_host_mark(json_t *config);
