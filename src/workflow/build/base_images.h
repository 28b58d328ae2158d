/* Finds the images that a Dockerfile depends on. */
#pragma once

#include "base/strlist.h"

/*
 * Appends the images named by FROM, --from and "# syntax". Each of `arguments` is NAME=VALUE, or
 * NAME to use the caller's environment. Variables in forms other than $NAME, ${NAME} and
 * ${NAME:-WORD} are not expanded.
 */
int dockerfile_base_images(const char *text, const struct strlist *arguments,
			   struct strlist *images);
