/* The flags of every command that builds a target. They come first among its own. */
#pragma once

#include "frontend/cli/args/invocation.h"

enum { FLAG_TYPE = FLAG_OWN, FLAG_BASE, FLAG_AFTER_BUILD };

#define BUILD_FLAGS                                                                         \
	{ "type", 0, "TYPE", 0,                                                             \
	  "Take it for node, python or binary; cli, library or web; or node-web" },         \
	{                                                                                   \
		"base", 0, "IMAGE", 0, "Build on this image, or on host (default: by type)" \
	}

int configure_build(const struct invocation *call, const char *target, struct vitro_build **build,
		    struct vitro_error *err);
