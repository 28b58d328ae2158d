/*
 * Opens the host paths that a sandbox's file system is built from, before anything is mounted.
 *
 * For root the keeper opens the trees, since only the machine's root may give a mount an id map.
 * For other users PID 1 does, since they can copy a mount only in a namespace of their own.
 */
#pragma once

#include "proto/launch.h"

/*
 * A marker in the overlay's work directory, so that a later start does not mistake a copy for an
 * upper layer.
 */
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
	int *snapshots; /* detached, by the plan's index */
	size_t snapshot_count;
};

int sources_open(struct sources *sources, const struct plan *plan, struct vitro_error *err);
/*
 * Opens the system mounts, which are public and need no ID mapping. PID 1 does this while it would
 * be waiting.
 */
int sources_open_system(struct sources *sources, const struct plan *plan, struct vitro_error *err);
/* Returns a detached read-only copy of `path` and its submounts, with no ID mapping. */
int source_open_public(const char *path);
/*
 * Makes root's files look like those of the sandbox's root, and shared directories like its user's.
 */
int sources_map_ids(const struct sources *sources, const struct plan *plan, int userns,
		    struct vitro_error *err);
void sources_close(struct sources *sources);

/* These create and open the overlays' upper and work directories, in the current directory. */
int uppers_create(const struct plan *plan, struct vitro_error *err);
int uppers_open(struct sources *sources, const struct plan *plan, struct vitro_error *err);
