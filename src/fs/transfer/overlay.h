/* Recognises the whiteouts and opaque directories of an overlayfs mounted with userxattr. */
#pragma once

#include <stdbool.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#define OPAQUE_ATTRIBUTE "user.overlay.opaque"

static inline bool is_whiteout(const struct stat *st)
{
	return S_ISCHR(st->st_mode) && st->st_rdev == 0;
}

/* `directory` must not be an O_PATH descriptor. */
static inline bool is_opaque(int directory)
{
	char value;

	return fgetxattr(directory, OPAQUE_ATTRIBUTE, &value, 1) == 1 && value == 'y';
}
