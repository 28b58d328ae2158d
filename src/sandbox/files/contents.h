/* Reads many small files of a sandbox in one request. Nothing is masked. */
#pragma once

#include "base/error.h"
#include "proto/files.h"

/* `content` is valid only during the call. Returns -1 if memory ran out. */
typedef int content_taker(void *context, const struct content *content);

/* `take` is called at most once for each path, and not for files that are missing or unreadable. */
struct reading {
	struct content_request request; /* borrowed */
	content_taker *take;
	void *context;
};

int contents_read(int door, const struct reading *reading, struct vitro_error *err);
