/* An image's configuration: its platform, what it runs, and the digests of its unpacked layers. */
#pragma once

#include "image/oci/document.h"
#include "image/store/stored_image.h"

/* Completes an image whose layers' blobs are known. Refuses one that this machine cannot run. */
int config_parse(const struct buffer *bytes, struct stored_image *image, struct vitro_error *err);
/* Two parts of that, which also serve for what an engine tells. What is NULL or empty fits. */
int config_check_platform(const char *os, const char *architecture, const char *what,
			  struct vitro_error *err);
/* `run` is the member "config". The image's layers are left alone. */
int config_take_defaults(const json_t *run, struct image *image, struct vitro_error *err);

/* The configuration of an image with no layers, or NULL. */
json_t *config_new(void);
void config_drop_layers(json_t *config);
/* Puts a layer on top, and dates the image now. `origin` is for the history. */
int config_add_layer(json_t *config, const struct digest *diff_id, const char *origin,
		     struct vitro_error *err);
/* Replaces Env, and WorkingDir unless `workdir` is NULL. */
int config_set_environment(json_t *config, const struct strlist *env, const char *workdir,
			   struct vitro_error *err);

int config_apply_design(json_t *config, const struct image_design *design, struct vitro_error *err);
bool config_has_host_mark(const json_t *config);
void config_drop_host_mark(json_t *config);
