/* Entries that a project gets in place of, or besides, those of the host's directory. */
#pragma once

#include "base/buffer.h"

enum graft_kind {
	GRAFT_HOST_PATH, /* another file or directory of the host */
	GRAFT_CONTENT,	 /* a file, which keeps the mode and time of the one that it replaces */
	GRAFT_NOTHING,	 /* the entry is left out */
};

struct graft {
	enum graft_kind kind;
	char *path; /* relative to the project. Missing parents are added */
	char *source;
	struct buffer content;
};

/* They are applied in order, so one may change a directory that an earlier one brought in. */
struct grafts {
	struct graft *items;
	size_t count;
};

#define AUTO_GRAFTS AUTO(grafts_release)

/* These return -1 with errno set. The first resolves `source`, and fails if that is missing. */
int grafts_add_host_path(struct grafts *grafts, const char *path, const char *source);
int grafts_add_content(struct grafts *grafts, const char *path, const void *bytes, size_t size);
int grafts_add_nothing(struct grafts *grafts, const char *path);
void grafts_release(struct grafts *grafts);
