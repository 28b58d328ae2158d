/* Collects all that the image "host" has outside /usr. */
#pragma once

#include "base/strlist.h"
#include "engine/host_tree/files.h"

/* `mounts` gets the directories, such as a /lib that is not a link, that must be mounted. */
int host_contents_collect(struct host_files *files, struct strlist *mounts,
			  struct vitro_error *err);
