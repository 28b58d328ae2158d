/*
 * Marks images that were built on `host` or committed from it. Such an image holds only the
 * changes, and runs on this machine's system directories. The label's value is a secret of this
 * VITRO_HOME, so that an image from elsewhere cannot request those directories.
 */
#pragma once

#include "host/scratch.h"
#include "image/image.h"

#define HOST_MARK_LABEL "vitro.on-host"
/* A commit has this label too, with one of the values below. */
#define COMMITTED_FROM_LABEL "vitro.committed-from"
#define COMMITTED_FROM_HOST "host"
#define COMMITTED_FROM_BUILD "build" /* an image that was built on host */
#define COMMITTED_FROM_COPY \
	"copy" /* a sandbox without an overlay: the image lacks only the mounts */

static inline bool is_committed_from(const struct image *image, const char *origin)
{
	return image->committed_from && strcmp(image->committed_from, origin) == 0;
}

int host_mark_get(char mark[ID_DIGITS + 1], struct vitro_error *err);
/* `image` is used only in the error message. */
int host_mark_check(const char *mark, const char *image, struct vitro_error *err);
/* Returns whether the image is a commit with the mark of this VITRO_HOME, or an error. */
int host_mark_is_own_commit(const struct image *image, struct vitro_error *err);
