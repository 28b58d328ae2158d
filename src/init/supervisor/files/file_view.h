/* How a sandbox's file system is put together, as far as its supervisor needs to know. */
#pragma once

#include <stdint.h>
#include <sys/types.h>
#include <time.h>

#include "base/strlist.h"

/*
 * One overlay. The descriptors are of directories, perhaps O_PATH. Upper and lower layers alike may
 * hold whiteouts (character devices 0:0) and directories with the attribute user.overlay.opaque.
 */
struct file_layer {
	const char *path; /* where it is mounted */
	char *real_path;  /* the same without symbolic links, or NULL if that is not known */
	int upper;
	/* The layers of the snapshot that it started from, topmost first. They are its own too. */
	int *snapshots;
	size_t snapshot_count;
	int *lowers; /* topmost first */
	size_t lower_count;
	size_t written_count; /* as in struct plan_overlay; the skeleton follows them */
	bool is_project;
	bool is_copy; /* no overlay could be had: `upper` began as a copy of the lowers */
	/*
	 * Only the merged view is visible, as `upper`. Files older than `born` belong to the image.
	 */
	bool is_merged;
	struct timespec born;
};

static inline const char *real_path_of(const struct file_layer *layer)
{
	return layer->real_path ? layer->real_path : layer->path;
}

struct file_view {
	struct file_layer *layers; /* the first is the root; parents come before children */
	size_t layer_count;
	struct strlist tmpfs;	   /* writable mounts in memory, /dev/shm among them */
	struct strlist foreign;	   /* no part of its own files: /proc, /sys, /dev and every -v */
	struct strlist host_files; /* those of `foreign` that make up a container's image "host" */
	const char *workdir;
	uid_t uid; /* of the sandbox's user, who owns what is copied in */
	gid_t gid;
	uint64_t disk_limit;
	uint64_t disk_used; /* when a copy into it begins */
};
