/* Recognises the whiteouts and opaque directories of an overlayfs mounted with userxattr. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#define OPAQUE_ATTRIBUTE "user.overlay.opaque"
/* Without this, overlayfs lists the whiteouts of a directory that only one layer has. */
#define ORIGIN_ATTRIBUTE "user.overlay.origin"
/*
 * Marks a directory that a layer's tar does not list, and the root of a layer that has one. The
 * prefix makes overlayfs hide it.
 */
#define IMPLICIT_ATTRIBUTE "user.overlay.vitro-implicit"

static inline bool is_whiteout(const struct stat *st)
{
	return S_ISCHR(st->st_mode) && st->st_rdev == 0;
}

/* For both, `directory` must not be an O_PATH descriptor. */
static inline bool is_implicit(int directory)
{
	return fgetxattr(directory, IMPLICIT_ATTRIBUTE, NULL, 0) >= 0;
}

static inline bool is_opaque(int directory)
{
	char value;

	return fgetxattr(directory, OPAQUE_ATTRIBUTE, &value, 1) == 1 && value == 'y';
}
