/* How an overlay that is mounted with userxattr marks what a layer takes from those below it. */
#pragma once

#include <stdbool.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#define OPAQUE_ATTRIBUTE "user.overlay.opaque"

static inline bool is_whiteout(const struct stat *st)
{
	return S_ISCHR(st->st_mode) && st->st_rdev == 0;
}

/* `folder` cannot be O_PATH. */
static inline bool is_opaque(int directory)
{
	char value;

	return fgetxattr(directory, OPAQUE_ATTRIBUTE, &value, 1) == 1 && value == 'y';
}
