/* The options of a probe. */
#pragma once

#include "workflow/build/detect/target.h"

struct vitro_probe {
	char *out;
	const struct vitro_build *build; /* borrowed; NULL to explore the spec's image */
	char *target;			 /* without a build: a program in the image, or a project */
	struct target_type type;	 /* without a build */
	bool keep;
	size_t jobs;
	struct strlist *runs;
	size_t run_count;
	struct strlist paths;
	struct strlist globs;
	struct strlist skips;
};
