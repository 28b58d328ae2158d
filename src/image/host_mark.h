/*
 * An image that was built on `host` holds only what was added, and runs on this machine's system
 * directories. A label says so. Its value is a secret of VITRO_HOME, so that no image from
 * elsewhere can ask for those directories.
 */
#pragma once

#include "host/scratch.h"

#define HOST_MARK_LABEL "vitro.on-host"

int host_mark_get(char mark[ID_DIGITS + 1], struct vitro_error *err);
/* `image` is for the error. */
int host_mark_check(const char *mark, const char *image, struct vitro_error *err);
