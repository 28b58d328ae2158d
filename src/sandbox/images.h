/* What workflows need of images, beyond the public functions. */
#pragma once

#include "image/image.h"

/* Fails unless `engine`, which may be NULL for the default, can keep images. */
int images_check_engine(const char *engine, struct vitro_error *err);
/* Fills a zeroed entry of `facts` for each name. no_such_image if one is missing. */
int images_describe(const char *engine, const struct strlist *names, struct image_facts *facts,
		    struct vitro_error *err);
/* As vitro_sandbox_commit(), but with a `design` the image has none of the sandbox's settings. */
int sandbox_commit_as(const struct vitro_sandbox *sandbox, const char *image,
		      const struct image_design *design, struct vitro_error *err);
