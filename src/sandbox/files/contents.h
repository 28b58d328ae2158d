/* Reads many small files of a sandbox in one request. Nothing is masked. */
#pragma once

#include "base/error.h"
#include "proto/files.h"

/* `content` is valid only during the call. Returns -1 if memory ran out. */
typedef int content_callback(void *context, const struct content *content);

/* `take` is called at most once for each path, and not for files that are missing or unreadable. */
struct contents_query {
	struct content_request request; /* borrowed */
	content_callback *take;
	void *context;
};

int contents_read(int control_fd, const struct contents_query *query, struct vitro_error *err);
