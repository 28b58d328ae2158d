/* Lists a directory of a sandbox, without fetching any file. */
#pragma once

#include "base/error.h"

/* `path` is absolute, and valid only during the call. */
typedef int listing_visitor(void *context, const char *path, bool is_directory,
			    struct vitro_error *err);

/* Visits what is up to `depth` levels below `directory`, each directory before its contents. */
int listing_visit(int control_fd, const char *directory, unsigned depth, listing_visitor *visit,
		  void *context, struct vitro_error *err);
