/*
 * A container cannot start without the source of each of its mounts, so an uninstalled tool would
 * put its files out of reach. A tool is therefore mounted through a link in vitro's home, which
 * leads to an empty substitute while the installation does not fit the container.
 */
#pragma once

#include "base/error.h"
#include "engine/sandbox_config.h"

/* Makes or updates the link for a SHARE_OF_TOOL, and gives its path. */
int tool_source_link(const struct sandbox_config *config, const struct share *tool, char **link,
		     struct vitro_error *err);
