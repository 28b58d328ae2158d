/* Creates an image from a tar, either as its only layer or on top of another image. */
#pragma once

#include <jansson.h>

#include "image/store/staging.h"

struct extension {
	const char *name;
	const struct stored_image *base; /* NULL, or pinned in the staging directory */
	json_t *config;			 /* describes the base's layers; modified in place */
	int tar;			 /* a regular file, compressed or not */
	const char *label;
	const char *verb;   /* for progress reports */
	const char *origin; /* for the image's history */
	struct digest *id;  /* receives the image's ID; may be NULL */
	const char
		*record; /* if set, the image's record is also this file in the staging directory */
};

int extend_image(struct staged_image *staging, const struct extension *extension,
		 struct progress_tracker *tracker, struct vitro_error *err);
/* Stages `config` and a manifest for an image whose layers are known, and fills in the rest. */
int stage_documents(struct staged_image *staging, const json_t *config, struct stored_image *image,
		    struct vitro_error *err);
