/* Makes an image of a tar, alone or as one more layer on top of another image's. */
#pragma once

#include "image/oci/document.h"
#include "image/store/staging.h"

struct extension {
	const char *name;
	const struct stored_image *base; /* NULL, or pinned by the draft */
	json_t *config;			 /* tells of the base's layers; is changed */
	int tar;			 /* a regular file, compressed or not */
	const char *label;
	const char *verb;   /* for the meter */
	const char *origin; /* for the image's history */
	struct digest *id;  /* receives the image's, unless it is NULL */
};

int extend_image(struct draft *draft, const struct extension *extension, struct meter *meter,
		 struct vitro_error *err);
