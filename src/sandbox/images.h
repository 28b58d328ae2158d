/* Image functions that workflows need in addition to the public ones. */
#pragma once

#include "image/image.h"

/* Fails unless `engine` can store images. NULL means the default engine. */
int images_check_engine(const char *engine, struct vitro_error *err);
/*
 * Fills one zeroed array entry for each name. Fails with VITRO_E_NO_SUCH_IMAGE if an image is
 * missing.
 */
int images_describe(const char *engine, const struct strlist *names, struct image_info *info,
		    struct vitro_error *err);
/* Does the same for the ID of one image. */
int images_find_id(const char *engine, const char *name, struct digest *id,
		   struct vitro_error *err);
/*
 * Like vitro_sandbox_commit(), but if `overrides` is given, the image inherits none of the
 * sandbox's settings.
 */
int sandbox_commit_as(const struct vitro_sandbox *sandbox, const char *image,
		      const struct image_overrides *overrides, struct vitro_error *err);
