/* Chooses what the image "host" has in /etc. */
#pragma once

#include "engine/host_tree/packages.h"

int etc_add(struct host_files *files, const struct packages *packages);
