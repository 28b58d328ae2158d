/*
 * Describes how a target becomes an image. Both the sandbox and the Dockerfile follow this recipe.
 */
#pragma once

#include "base/buffer.h"
#include "workflow/build/detect/target.h"

#define RECIPE_MAX_STEPS 8
#define RECIPE_USER "0"

struct build_recipe {
	const char *base;
	struct strlist ignored;	    /* patterns of files to exclude; the target's own come last */
	struct strlist credentials; /* also excluded; set by context_stamp() */
	struct strlist steps[RECIPE_MAX_STEPS]; /* each an argv */
	size_t step_count;
	const char *index;    /* the allow rule for the package index, or NULL */
	const char *programs; /* a directory that comes first on the image's PATH, or NULL */
	struct strlist env;   /* of the image */
};

/* `recipe` must be zeroed, and borrows `base`. A NULL `base` selects the type's default. */
int build_recipe_make(const struct target *target, const char *base, struct build_recipe *recipe,
		      struct vitro_error *err);
void build_recipe_release(struct build_recipe *recipe);

const char *default_base_image(enum target_runtime runtime);

/* Replaces the contents of `text`. */
int dockerfile_write(const struct build_recipe *recipe, const struct target *target,
		     struct buffer *text, struct vitro_error *err);
