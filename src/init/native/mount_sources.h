/*
 * All of the host that a sandbox's file system is built from, opened before anything is mounted.
 *
 * For root the keeper opens the trees, since only the machine's root may give a mount an id map.
 * For other users PID 1 does, since they can copy a mount only in a namespace of their own.
 */
#pragma once

#include "proto/launch.h"

/* In the working directory. A later start must not take the copy for an upper layer. */
#define COPY_MARK "copied"

struct overlay_source {
	int *lowers; /* detached mounts */
	size_t lower_count;
	int upper;
	int work;
};

struct sources {
	struct overlay_source *overlays; /* by the plan's index */
	size_t overlay_count;
	int *mounts; /* detached, by the plan's index; -1 for what is made in memory */
	size_t mount_count;
};

int sources_open(struct sources *sources, const struct plan *plan, struct vitro_error *err);
/* The rest, which every user may read and which needs no ids mapped. PID 1 has the time for it. */
int sources_open_system(struct sources *sources, const struct plan *plan, struct vitro_error *err);
/* A detached read-only copy of `path` and its mounts, in which no id is mapped. */
int source_open_public(const char *path);
/* Makes root's files look like those of the sandbox's root, and shared directories like its user's.
 */
int sources_map_ids(const struct sources *sources, const struct plan *plan, int userns,
		    struct vitro_error *err);
void sources_close(struct sources *sources);

/* The overlays' own directories, in the current one. */
int uppers_create(const struct plan *plan, struct vitro_error *err);
int uppers_open(struct sources *sources, const struct plan *plan, struct vitro_error *err);
