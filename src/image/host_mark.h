/*
 * Marks images that were built on `host`. Such an image holds only the added files, and runs on
 * this machine's system directories. The label's value is a secret of this VITRO_HOME, so that an
 * image from elsewhere cannot request those directories.
 */
#pragma once

#include "host/scratch.h"

#define HOST_MARK_LABEL "vitro.on-host"

int host_mark_get(char mark[ID_DIGITS + 1], struct vitro_error *err);
/* `image` is used only in the error message. */
int host_mark_check(const char *mark, const char *image, struct vitro_error *err);
