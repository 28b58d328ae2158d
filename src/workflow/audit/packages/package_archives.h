/*
 * Reads the names of the packages that a target bundles as a .deb, an .apk, a wheel or a tarball.
 */
#pragma once

#include "workflow/audit/packages/declarations.h"

bool is_package_file(const char *file);
/*
 * Adds the package in `fd` to `declarations`. A file whose contents do not match its name declares
 * nothing. Returns 1 if libarchive is needed and missing.
 */
int package_archive_declare(struct declarations *declarations, int fd, const char *file);
