/*
 * The flags shared by the commands that build a target. They come first in a command's own flags.
 */
#pragma once

#include "frontend/cli/args/invocation.h"

enum { FLAG_TYPE = FLAG_OWN, FLAG_BASE, FLAG_AFTER_BUILD };

#define BUILD_FLAGS                                                                              \
	{ "type", 0, "TYPE", 0,                                                                  \
	  "Target type: node, python or binary; cli, library or web; or both, as in node-web" }, \
	{                                                                                        \
		"base", 0, "IMAGE", 0, "Base image, or host (default: chosen by type)"           \
	}

/* The caller frees `*build`, even after a failure. */
int configure_build(const struct invocation *call, const char *target, struct vitro_build **build,
		    struct vitro_error *err);
