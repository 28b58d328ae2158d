/* How a target becomes an image, as data: both the sandbox and the Dockerfile follow it. */
#pragma once

#include "base/buffer.h"
#include "workflow/build/detect/target.h"

#define MOST_STEPS 8
#define RECIPE_USER "0"

struct build_recipe {
	const char *base;
	struct strlist ignored; /* of the files to copy; the target's own patterns come last */
	struct strlist
		credentials; /* the paths that are left out besides; set by context_stamp() */
	struct strlist steps[MOST_STEPS]; /* each an argv */
	size_t step_count;
	const char *index;    /* the rule that lets the steps reach it, or NULL if they need none */
	const char *programs; /* a directory that comes first on the image's PATH, or NULL */
	struct strlist env;   /* of the image */
};

/* `recipe` must be zeroed. `base`, which it borrows, is NULL for the type's default. */
int build_recipe_make(const struct target *target, const char *base, struct build_recipe *recipe,
		      struct vitro_error *err);
void build_recipe_release(struct build_recipe *recipe);

const char *usual_base(enum target_runtime runtime);

/* Replaces what `text` holds. */
int dockerfile_write(const struct build_recipe *recipe, const struct target *target,
		     struct buffer *text, struct vitro_error *err);
