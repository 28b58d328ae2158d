#pragma once

#include "base/strlist.h"

/*
 * Appends the images that a Dockerfile takes files or a syntax from: those of FROM, --from and
 * "# syntax". `arguments` are NAME=VALUE, or NAME for the caller's value. A variable in a form
 * other than $NAME, ${NAME} and ${NAME:-WORD} stays as it is written.
 */
int dockerfile_base_images(const char *text, const struct strlist *arguments,
			   struct strlist *images);
