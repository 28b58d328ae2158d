/* The packages that a target carries as files: a .deb, an .apk, a wheel or a packed tarball. */
#pragma once

#include "workflow/audit/packages/declarations.h"

bool is_package_file(const char *file);
/*
 * Declares the package in `fd`. A file that is not what its name says declares nothing. Returns 1
 * if libarchive is needed and missing.
 */
int shipped_declare(struct declarations *declarations, int fd, const char *file);
